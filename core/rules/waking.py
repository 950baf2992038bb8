"""Rules 6 and 7: which Conversations get a bot's next Turns, if any do."""

from math import inf

from ..agenda import Desk, Sources, Waiting
from ..facts.sources import ChainStopped
from ..facts.steps import HarvestShown
from ..facts.turns import TurnStarted
from ..tables import TURNS, bot_row, host_row
from ..world import World
from .budget import may_spend, wait_for_budget
from .harvest import Harvest, causes, next_due, waiting_since
from .messages import announce
from .slots import has_turn_slot
from .turns import answers_a_person, store_prompt, why_paused

# How many Turns in a row may go to people while other work is ready.
PATIENCE_TURNS = 4


def serve_bot(world: World, bot: str) -> float | None:
    """Start the Turn that is owed, or give the time at which one may be."""
    desk = world.agenda.desks[bot]
    if not (desk.can_wake or len(desk.turns) > len(desk.running)):
        return None
    if world.draining or why_paused(world, bot) or not world.setup.is_ready(bot):
        return None
    if _nudge_turns(world, bot, desk):
        world.agenda.stirred_bots[bot] = None
        return None
    if not has_turn_slot(world, bot, for_person=True):
        return None
    ready, due = ready_conversations(desk, world.now)
    takes_any = has_turn_slot(world, bot, for_person=False)
    if ready and not may_spend(world, bot, for_person=False):
        due, takes_any = min(due, wait_for_budget(world, bot)), False
        ready = ready if may_spend(world, bot, for_person=True) else {}
    choices = ready if takes_any else {n: g for n, g in ready.items() if desk.waiting[n].people}
    if choices:
        name = _choose(desk, choices)
        _start(world, bot, name, desk.waiting[name], choices[name])
        if len(ready) > 1:
            world.agenda.stirred_bots[bot] = None
    return None if due == inf else due


def _nudge_turns(world: World, bot: str, desk: Desk) -> bool:
    """Have the waiting Turns look again. True if one is about to take a slot, before any new."""
    for turn in desk.turns.values():
        if turn.id in world.flights:
            continue
        for_person = answers_a_person(world, turn)
        if turn.hold in (None, "provider"):
            # A person's message moves it up the queue for its model, and is owed word of a hold.
            if for_person and not turn.for_person:
                world.touch(TURNS, turn.id)
        elif turn.hold != "budget" or may_spend(world, bot, for_person):
            world.touch(TURNS, turn.id)
            if has_turn_slot(world, bot, for_person):
                return True
    return False


def ready_conversations(desk: Desk, now: float) -> tuple[dict[str, list[Sources]], float]:
    busy = {turn.conversation for turn in desk.turns.values()}
    ready, due = {}, inf
    for name, waiting in desk.can_wake.items():
        if name in busy:
            continue
        if groups := causes(waiting, now):
            ready[name] = groups
        else:
            due = min(due, next_due(waiting))
    return ready, due


def _choose(desk: Desk, ready: dict[str, list[Sources]]) -> str:
    """People first, but for one Turn in a few; within each kind, the longest waiting."""
    people = [name for name in ready if desk.waiting[name].people]
    others = [name for name in ready if not desk.waiting[name].people]
    others_next = not people or (others and desk.passed_over >= PATIENCE_TURNS)
    desk.passed_over = desk.passed_over + 1 if others and not others_next else 0

    def since(name: str) -> int:
        return max(waiting_since(ready[name]), desk.waiting[name].served_seq)

    return min(others if others_next else people, key=since)


def _start(world: World, bot: str, name: str, waiting: Waiting, groups: list[Sources]) -> None:
    waiting.served_seq = world.seq
    harvest = Harvest(world, bot, waiting)
    harvest.take_in_order(groups)
    woke_by = [s for s in harvest.taken.values() if any(s.id in group for group in groups)]
    depths = [0 if source.retried else source.origin.depth for source in woke_by]
    depth = 1 if 0 in depths else max(depths) + 1
    if depth > world.profile(bot).limits.chain_turns:
        _stop_chain(world, bot, name, tuple(source.id for source in woke_by))
        return
    harvest.take_the_rest()
    started_at = host_row(world).started_at
    late = any(s.origin.late or (not s.wakes_now and s.due < started_at) for s in woke_by)
    prompt = store_prompt(world, world.setup.kit(bot, "orchestrator"))
    number, ids = bot_row(world, bot).turns + 1, tuple(source.id for source in woke_by)
    shown, left = harvest.shown, harvest.left
    started = TurnStarted(bot, name, 0, "orchestrator", number, prompt, True, depth, ids, late)
    world.emit(HarvestShown(world.emit(started, cause=ids[0]), shown, left, late))


def _stop_chain(world: World, bot: str, name: str, ids: tuple[int, ...]) -> None:
    if name not in bot_row(world, bot).told_chain:
        text = (
            f"{bot} stopped a line of work: {world.profile(bot).limits.chain_turns} Turns followed"
            " from one another with no person, schedule or outside event between them"
            f" (`limits.chain_turns`). To let it go on, run `wakeful retry --all {bot}`."
        )
        announce(world, bot, name, text)
    world.emit(ChainStopped(bot, name, ids), cause=ids[0])
    world.agenda.stirred_bots[bot] = None
