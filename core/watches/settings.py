"""The settings of a watch."""

from typing import Literal, get_args

from ..conversations.settings import Conversation
from ..kernel.vocabulary import DM
from ..schedules.settings import Period
from ..schedules.timing import Timing, check_cron, check_zone
from ..settings.section import Name, Section, Url

WatchKind = Literal["command", "url", "feed", "folder"]
MAX_TARGET_CHARACTERS = 8000


def target_of(entry: object) -> tuple[WatchKind, str]:
    """What a watch looks at, from the one field of `entry` that names it."""
    named = [(kind, it) for kind in get_args(WatchKind) if (it := getattr(entry, kind))]
    if len(named) != 1:
        raise ValueError("give exactly one of `command`, `url`, `feed` and `folder`")
    kind, target = named[0]
    if "\0" in target or len(target) > MAX_TARGET_CHARACTERS:
        raise ValueError(f"`{kind}` must be text of at most {MAX_TARGET_CHARACTERS} characters")
    return kind, target


class Watch(Section, frozen=True, omit_defaults=True):
    """A watch that a profile declares."""

    name: Name
    text: str
    command: str | None = None
    url: Url | None = None
    feed: Url | None = None
    folder: str | None = None
    cron: str | None = None
    every_seconds: Period | None = None
    timezone: str | None = None
    conversation: Conversation = DM

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise ValueError("`text` is empty; say what to do about a change")
        target_of(self)
        if bool(self.cron) == bool(self.every_seconds):
            raise ValueError("say when to look, with either `cron` or `every_seconds`")
        if self.cron:
            check_cron(self.cron)
        if self.timezone:
            check_zone(self.timezone)

    def timing(self, bots_zone: str) -> Timing:
        return Timing(self.timezone or bots_zone, self.cron or "", self.every_seconds or 0)
