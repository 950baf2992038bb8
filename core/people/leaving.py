"""Rule 36: the work that was being done for a person ends when they are removed."""

from collections.abc import Collection

from ..approvals.facts import ApprovalSettled
from ..approvals.rows import APPROVALS
from ..assignments.facts import SlotWishSet
from ..assignments.rows import SLOT_WISHES
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.operation import perform
from ..kernel.world import World
from ..schedules import rules as schedules
from ..schedules.rows import SCHEDULES
from ..sources.facts import SourcesDismissed
from ..sources.tables import SOURCES
from ..turns.stopping import stop_turn
from ..turns.tables import TURNS
from ..watches.rows import WATCHES
from ..watches.rules import CancelWatch


def end_work(world: World, conversations: Collection[str], by: str) -> None:
    """Leave nothing that would wake a bot there, except what its profile declares."""
    for schedule in world.live(SCHEDULES):
        if schedule.plan.conversation in conversations and not schedule.plan.name:
            schedules.cancel(world, schedule, by)
    for watch in world.live(WATCHES):
        if watch.plan.conversation in conversations and not watch.plan.name:
            perform(world, CancelWatch(ids.public(WATCHES.prefix, watch.id), by=Caller(by)))
    for turn in world.live(TURNS):
        if turn.conversation in conversations:
            stop_turn(world, turn, by)
    # Only proposals still wait, and allowing one could set a watch.
    for approval in world.live(APPROVALS):
        if approval.conversation in conversations:
            world.emit(ApprovalSettled(approval.id, "cancelled", by), cause=approval.id)
    for wish in world.live(SLOT_WISHES):
        if world.need(TURNS, wish.turn).conversation in conversations:
            world.emit(SlotWishSet(wish.turn, waiting=False))
    # This comes last, since stopping an Assignment makes a Notice.
    here = (it for it in world.live(SOURCES) if it.conversation in conversations)
    if pending := sorted(it.id for it in here if it.state == "pending"):
        world.emit(SourcesDismissed(tuple(pending), by))
