"""Rules 6 and 7: which Conversation gets a bot's next Turn, if any does."""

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
from .turns import answers_a_person, is_speaking, store_prompt, why_paused

# How many Turns in a row may go to people while other work is ready.
PATIENCE_TURNS = 4


def serve_bot(world: World, bot: str) -> float | None:
    """Start the Turn that is owed, or give the time at which one may be."""
    desk = world.agenda.desks[bot]
    if not (desk.can_wake or desk.turns) or is_speaking(world, bot):
        return None
    if world.draining or why_paused(world, bot) or not world.setup.is_ready(bot):
        return None
    for turn in desk.turns.values():
        if may_spend(world, bot, answers_a_person(world, turn)):
            world.touch(TURNS, turn.id)
            return None
    ready, due = ready_conversations(desk, world.now)
    if (ready or desk.turns) and not may_spend(world, bot, for_person=False):
        due = min(due, wait_for_budget(world, bot))
        has_reserve = may_spend(world, bot, for_person=True)
        ready = {n: g for n, g in ready.items() if has_reserve and desk.waiting[n].people}
    if not ready:
        return None if due == inf else due
    name = _choose(desk, ready)
    _start(world, bot, name, desk.waiting[name], ready[name])
    return None


def ready_conversations(desk: Desk, now: float) -> tuple[dict[str, list[Sources]], float]:
    busy = [turn.conversation for turn in desk.turns.values()]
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
