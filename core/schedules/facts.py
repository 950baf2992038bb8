"""Facts about schedules."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import Stored
from ..kernel.state import State
from .rows import (
    PACES,
    SCHEDULE_NAMES,
    SCHEDULES,
    Scheduled,
    SchedulePace,
    SchedulePlan,
    ScheduleState,
    texts_index,
)


class ScheduleSet(Fact, frozen=True, tag="schedule_set"):
    """Text: the schedule's. `fired_at` and `made` come from the one that it replaces."""

    text_owner = "conversation"

    plan: SchedulePlan
    due: float | None
    fired_at: float | None = None
    made: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        plan, standing = self.plan, _state_if(self.due)
        state.add(
            SCHEDULES,
            Scheduled(
                id=seq,
                plan=plan,
                set_at=at,
                state=standing,
                due=self.due,
                fired_at=self.fired_at,
                made=self.made,
            ),
        )
        if plan.name:
            state.put(SCHEDULE_NAMES, Stored(f"{plan.bot}/{plan.name}", seq))

    def place(self, reader: Reader) -> Place:
        return Place(self.plan.bot, self.plan.conversation)

    def text_indexes(self, reader: Reader) -> tuple[str, ...]:
        """The text of a schedule from YAML is a setting, and is not erased."""
        return () if self.plan.name else (texts_index(self.plan.bot, self.plan.conversation),)

    def outlives_retention(self, reader: Reader, seq: int) -> bool:
        """An active schedule needs its text, and erases it when it ends."""
        return bool(self.plan.name) or reader.need(SCHEDULES, seq).state == "active"


class ScheduleFired(Fact, frozen=True, tag="schedule_fired"):
    schedule: int
    made: int
    next_due: float | None

    def apply(self, state: State, seq: int, at: float) -> None:
        row, due = state.need(SCHEDULES, self.schedule), self.next_due
        state.update(SCHEDULES, row, state=_state_if(due), due=due, fired_at=at, made=self.made)
        if row.plan.paced:
            state.put(PACES, SchedulePace(row.plan.bot, at))


class ScheduleSkipped(Fact, frozen=True, tag="schedule_skipped"):
    """The schedule fell due while its last Source was still waiting."""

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
