"""Schedules as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from .rows import SCHEDULES, Scheduled, ScheduleState


class ScheduleView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    # Null if the bot set it.
    name: str | None
    text: str
    state: ScheduleState
    cron: str | None
    every_seconds: float | None
    at: datetime | None
    timezone: str
    plain: bool
    trusted: bool
    set_at: datetime
    next_at: datetime | None
    fired_at: datetime | None


def show_schedule(reader: Reader, row: Scheduled) -> ScheduleView:
    plan, timing = row.plan, row.plan.timing
    return ScheduleView(
        id=ids.public(SCHEDULES.prefix, row.id),
        bot=plan.bot,
        conversation=plan.conversation,
        name=plan.name or None,
        text=reader.text(row.id),
        state=row.state,
        cron=timing.cron or None,
        every_seconds=timing.every_seconds or None,
        at=moment_or_none(timing.at or None),
        timezone=timing.timezone,
        plain=plan.plain,
        trusted=plan.trusted,
        set_at=moment(row.set_at),
        next_at=moment_or_none(row.due),
        fired_at=moment_or_none(row.fired_at),
    )
