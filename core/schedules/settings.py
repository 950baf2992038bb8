"""The settings of a schedule."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from ..conversations.settings import Conversation
from ..kernel.vocabulary import DM
from ..settings.section import Name, Section
from .timing import Timing, check_cron, check_year, check_zone, instant

Period = Annotated[float, Meta(ge=0.1, le=100 * 366 * 86400)]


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
