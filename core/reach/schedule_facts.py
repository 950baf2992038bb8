"""Schedules as the journal holds them: their rows, their Facts and how they are shown."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from .. import ids
from ..record import Fact
from ..rows import Stored
from ..state import State
from ..table import Row, Table
from ..view import View
from ..views import moment, moment_or_none
from .timing import Timing

ScheduleState = Literal["active", "done", "cancelled", "removed"]


class Plan(Struct, frozen=True, array_like=True, gc=False):
    """All of a schedule that does not change, but for its text."""

    bot: str
    conversation: str
    timing: Timing
    # It is sent as it is, with no model call.
    plain: bool
    # Of one from YAML: its name, and a hash of its entry.
    name: str = ""
    digest: str = ""
    trusted: bool = True
    # The bot set it with no person there, to wake itself.
    paced: bool = False


class Scheduled(Row, frozen=True):
    id: int
    plan: Plan
    set_at: float
    state: ScheduleState
    due: float | None
    fired_at: float | None = None
    # The Source or the message that it last made.
    made: int = 0


class Pace(Row, frozen=True):
    """When a bot's paced schedules last fired. The id is the bot's name."""

    id: str
    fired_at: float


def schedules_index(state: ScheduleState, bot: str = "") -> str:
    return f"schedule/{bot}/{state}"


def texts_index(bot: str, conversation: str) -> str:
    """The schedules that the bot set there."""
    return f"schedule-text/{bot}/{conversation}"


SCHEDULES = Table(
    "schedule",
    Scheduled,
    "sch",
    # One from YAML stays in sight for as long as it is declared, even if it has ended.
    live=lambda row: row.state == "active" or (bool(row.plan.name) and row.state != "removed"),
    indexes=lambda row: (schedules_index(row.state), schedules_index(row.state, row.plan.bot)),
)
# The latest schedule of each name in YAML. The id is `BOT/NAME`.
SCHEDULE_NAMES = Table("schedule_name", Stored)
PACES = Table("schedule_pace", Pace)


class ScheduleSet(Fact, frozen=True, tag="schedule_set"):
    """Text: the schedule's. `fired_at` and `made` come from the one that it replaces."""

    plan: Plan
    due: float | None
    fired_at: float | None = None
    made: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        plan, standing = self.plan, _state_if(self.due)
        state.add(SCHEDULES, Scheduled(seq, plan, at, standing, self.due, self.fired_at, self.made))
        if plan.name:
            state.put(SCHEDULE_NAMES, Stored(f"{plan.bot}/{plan.name}", seq))
        else:
            state.link(texts_index(plan.bot, plan.conversation), seq)


class ScheduleFired(Fact, frozen=True, tag="schedule_fired"):
    schedule: int
    made: int
    next_due: float | None

    def apply(self, state: State, seq: int, at: float) -> None:
        row, due = state.need(SCHEDULES, self.schedule), self.next_due
        state.update(SCHEDULES, row, state=_state_if(due), due=due, fired_at=at, made=self.made)
        if row.plan.paced:
            state.put(PACES, Pace(row.plan.bot, at))


class ScheduleSkipped(Fact, frozen=True, tag="schedule_skipped"):
    """It fell due while its last Source was still waiting."""

    schedule: int
    next_due: float | None

    def apply(self, state: State, seq: int, at: float) -> None:
        row = state.need(SCHEDULES, self.schedule)
        state.update(SCHEDULES, row, state=_state_if(self.next_due), due=self.next_due)


class ScheduleEnded(Fact, frozen=True, tag="schedule_ended"):
    schedule: int
    state: ScheduleState
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(SCHEDULES, state.need(SCHEDULES, self.schedule), state=self.state, due=None)


def _state_if(due: float | None) -> ScheduleState:
    return "done" if due is None else "active"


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


def show_schedule(view: View, row: Scheduled) -> ScheduleView:
    plan, timing = row.plan, row.plan.timing
    return ScheduleView(
        id=ids.public(SCHEDULES.prefix, row.id),
        bot=plan.bot,
        conversation=plan.conversation,
        name=plan.name or None,
        text=view.text(row.id),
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
