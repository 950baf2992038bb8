"""The settings of webhooks and schedules."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from ..section import EnvName, Name, Section
from ..words import DM
from .timing import Timing, check_cron, check_year, check_zone, instant

# In `send_to`, and at the start of the name of a Conversation with another bot.
BOT_PREFIX = "bot:"

Conversation = Annotated[
    str,
    Meta(
        pattern=r"^[!-~]([ -~]{0,198}[!-~])?\Z",
        description="a Conversation's name, of at most 200 ASCII characters",
    ),
]
Period = Annotated[float, Meta(ge=0.1, le=100 * 366 * 86400)]


class Hook(Section, frozen=True):
    """A webhook."""

    verify: Literal["github", "standard", "bearer"]
    secret_env: EnvName
    conversation: Conversation = DM
    trusted: bool = False


class Schedule(Section, frozen=True, omit_defaults=True):
    """A schedule that a profile declares."""

    name: Name
    text: str
    cron: str | None = None
    every_seconds: Period | None = None
    at: datetime | None = None
    timezone: str | None = None
    conversation: Conversation = DM
    plain: bool = False

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise ValueError("`text` is empty; say what to do, or what to send")
        if not (self.cron or self.every_seconds or self.at):
            raise ValueError("say when, with `cron`, `every_seconds` or `at`")
        if self.cron and (self.every_seconds or self.at):
            raise ValueError("`cron` does not go with `every_seconds` or `at`; keep one")
        if self.cron:
            check_cron(self.cron)
        if self.at:
            check_year(self.at)
        if self.timezone:
            check_zone(self.timezone)

    def timing(self, bots_zone: str) -> Timing:
        zone = self.timezone or bots_zone
        at = instant(self.at, zone) if self.at else 0
        return Timing(zone, self.cron or "", self.every_seconds or 0, at)
