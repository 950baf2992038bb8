"""Bringing schedules back from the times that a clock gave them while it was ahead."""

from ..clock.reading import Jumps
from ..clock.rows import clock_row
from ..kernel.record import Fact
from ..kernel.state import State
from ..kernel.world import World
from .rows import SCHEDULES, Scheduled

# As in cron, a clock that goes back by less than this does not bring the last firing again.
SMALL_STEP_SECONDS = 3 * 3600


class ScheduleMoved(Fact, frozen=True, tag="schedule_moved"):
    schedule: int
    due: float
    # Set if the time that it was set for is moved too.
    first: float = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        row = state.need(SCHEDULES, self.schedule)
        state.update(SCHEDULES, row, due=self.due, first=self.first or row.first)


def replan(world: World) -> None:
    jumps, last_jump = None, clock_row(world).seq
    for row in world.live(SCHEDULES):
        stamped_at = max(row.set_at, row.fired_at or 0)
        if row.due is None or (last_jump < row.id and stamped_at <= world.now):
            continue
        if row.due == row.first:
            continue
        if row.due == row.plan.timing.at:
            # A bot worked this time out from the clock, as for "in ten minutes".
            jumps = jumps or Jumps(world)
            if not row.plan.name and (error := jumps.error_at(row.id)) < -SMALL_STEP_SECONDS:
                world.emit(ScheduleMoved(row.id, row.due + error, row.due + error), cause=row.id)
        elif (due := _next_from_now(world, row, row.due)) is not None and due < row.due - 1:
            world.emit(ScheduleMoved(row.id, due), cause=row.id)


def _next_from_now(world: World, row: Scheduled, due: float) -> float | None:
    timing, ahead_seconds = row.plan.timing, (row.fired_at or 0) - world.now
    margin_seconds = 0.0
    if 0 < ahead_seconds <= SMALL_STEP_SECONDS:
        margin_seconds = min(ahead_seconds, timing.shortest_gap_seconds(world.now) / 2)
    return timing.after(due, world.now + margin_seconds)
