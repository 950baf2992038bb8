"""An Alert's duty: it clears once the state shows that its cause is gone, and is told when due."""

from collections.abc import Callable

from ..budgets.rules import BUDGET
from ..kernel.record import Fact, Record
from ..kernel.times import DAY_SECONDS, day_of
from ..kernel.world import World
from . import connections, failed_assignments, failed_work, held_work
from .announcing import tell_if_due
from .facts import AlertCleared
from .rows import ALERTS, Alert
from .rules import open_alerts

# Whether a cause still holds, by how its key starts. Any other is cleared by whoever raised it.
LASTS: dict[str, Callable[[World, Alert], bool]] = {
    failed_work.FAILED: failed_work.failure_lasts,
    failed_assignments.ASSIGNMENT: failed_assignments.failed_assignment_lasts,
    held_work.OUTAGE: held_work.hold_lasts,
    held_work.CREDIT: held_work.hold_lasts,
    BUDGET: held_work.budget_lasts,
    held_work.BACKLOG: held_work.backlog_lasts,
    held_work.GONE: held_work.absence_lasts,
    connections.UNDELIVERED: connections.undelivered_lasts,
    connections.CHANNEL: connections.connection_lasts,
    connections.UNHEARD: connections.connection_lasts,
    connections.MCP: connections.connection_lasts,
}
# Any bot's work can end these.
SHARED = (held_work.OUTAGE, held_work.CREDIT)


def serve_alert(world: World, id: int) -> float | None:
    alert = world.get(ALERTS, id)
    if alert is None or not ALERTS.live(alert):
        return None
    lasts = LASTS.get(alert.cause.partition("/")[0] + "/") if alert.state == "open" else None
    if lasts and not lasts(world, alert):
        world.emit(AlertCleared(id))
        return None
    due = tell_if_due(world, alert)
    if due and lasts and alert.cause.startswith(BUDGET):
        return min(due, (day_of(world.now) + 1) * DAY_SECONDS)
    return due


def look_again(world: World, record: Record, fact: Fact) -> None:
    """A Fact has moved some work, which may have ended the cause of an Alert."""
    if not world.memory[ALERTS]:
        return
    place = fact.place(world)
    for alert in open_alerts(world):
        if place is None or alert.bot == place.bot or alert.cause.startswith(SHARED):
            world.touch(ALERTS, alert.id)


def find_causes(world: World) -> None:
    """Raises what new settings, or a journal from before there were Alerts, leave untold."""
    failed_work.find_failed_work(world)
    held_work.find_held_work(world)
    connections.find_undelivered(world)
