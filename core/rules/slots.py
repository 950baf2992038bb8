"""Rule 13: how many Assignments run at once."""

from ..facts.assignments import SlotWishSet
from ..rows import Origin, Turn
from ..tables import SLOT_WISHES, TURNS
from ..words import HOST
from ..world import World
from .sources import admit


def free_slots(world: World) -> int:
    return world.setup.home.settings.max_running_assignments - len(world.agenda.slots)


def has_slot(world: World) -> bool:
    """For new work, which comes after the Turns that already wait for one."""
    return free_slots(world) > len(world.agenda.slot_queue)


def no_slot_text(world: World) -> str:
    limit = world.setup.home.settings.max_running_assignments
    return f"{len(world.agenda.slots)} Assignments are running, and the limit is {limit}"


def refuse_slot(world: World, turn: Turn) -> dict[str, object]:
    """The result for a call that needed a slot. Its Conversation is told when one frees."""
    world.emit(SlotWishSet(turn.id, waiting=True))
    return {
        "error": f"{no_slot_text(world)}. A `slot_free` Notice will tell you when to try again.",
        "running": len(world.agenda.slots),
        "limit": world.setup.home.settings.max_running_assignments,
    }


def serve_slots(world: World) -> None:
    for turn_id in list(world.agenda.slot_queue)[: max(free_slots(world), 0)]:
        world.touch(TURNS, turn_id)
    if not has_slot(world):
        return
    for wish in world.live(SLOT_WISHES):
        turn = world.need(TURNS, wish.turn)
        world.emit(SlotWishSet(turn.id, waiting=False))
        origin = Origin(
            *(turn.bot, turn.conversation, "notice", "system", HOST),
            status="slot_free",
            trusted=turn.trusted,
            depth=turn.depth,
            turn=turn.id,
        )
        admit(world, origin, "A slot is free: an Assignment that was refused can start now.")
