"""Rules 7 and 13: how many Assignments, and how many of a bot's own Turns, run at once."""

from ..bots.pausing import why_paused
from ..kernel.vocabulary import HOST
from ..kernel.world import World
from ..settings.profile import Limits
from ..sources.rows import Origin
from ..sources.rules import admit
from ..turns.rows import Turn
from ..turns.rules import answers_a_person, go_on, hold
from ..turns.tables import TURNS
from .facts import SlotWishSet
from .rows import SLOT_WISHES


def free_slots(world: World) -> int:
    return world.setup.home.settings.max_running_assignments - len(world.agenda.slots)


def has_slot(world: World) -> bool:
    """Whether a slot is free for new work, after the Turns that already wait for one."""
    return free_slots(world) > len(world.agenda.slot_queue)


def no_slot_text(world: World) -> str:
    limit = world.setup.home.settings.max_running_assignments
    return f"{len(world.agenda.slots)} Assignments are running, and the limit is {limit}"


def turn_slots(limits: Limits, for_person: bool) -> int:
    """How many Turns an Orchestrator may run. The last of several is kept for a person."""
    return limits.parallel_turns if for_person else max(limits.parallel_turns - 1, 1)


def has_turn_slot(world: World, bot: str, for_person: bool) -> bool:
    return len(world.agenda.by_bot[bot].running) < turn_slots(world.profile(bot).limits, for_person)


def why_no_slot(world: World, turn: Turn) -> str:
    """Why a held Turn cannot have a slot yet, or empty if it can."""
    if turn.assignment:
        return "" if free_slots(world) > 0 else no_slot_text(world)
    if has_turn_slot(world, turn.bot, answers_a_person(world, turn)):
        return ""
    return f"{turn.bot} is running as many Turns as it may (`limits.parallel_turns`)"


def go_on_or_queue(world: World, turn: Turn) -> None:
    if why := why_paused(world, turn.bot):
        hold(world, turn, "paused", why)
    elif why := why_no_slot(world, turn):
        hold(world, turn, "slot", why)
    else:
        go_on(world, turn)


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
            bot=turn.bot,
            conversation=turn.conversation,
            kind="notice",
            author="system",
            sender=HOST,
            status="slot_free",
            trusted=turn.trusted,
            depth=turn.depth,
            turn=turn.id,
        )
        admit(world, origin, "A slot is free: an Assignment that was refused can start now.")
