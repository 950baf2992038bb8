"""Rules 6 and 7: which Conversations get a bot's next Turns, if any do."""

from math import inf

from ..alerts.announcing import announce_with_alert
from ..alerts.failed_work import ensure_failure
from ..assignments.slots import has_turn_slot
from ..bots.pausing import why_paused
from ..bots.rows import bot_row
from ..budgets.rules import may_spend, wait_for_budget
from ..erasure.rows import FORGETTINGS
from ..kernel.agenda import BotAgenda, Sources, Waiting
from ..kernel.world import World
from ..lifecycle.rows import host_row
from ..merge_requests.rows import TRIALS
from ..sources.facts import ChainStopped
from .facts import TurnStarted
from .harvest import Harvest, causes, next_due, waiting_since
from .rules import answers_a_person, store_prompt
from .tables import TURNS

# How many Turns in a row may go to people while other work is ready.
PATIENCE_TURNS = 4


def serve_bot(world: World, bot: str) -> float | None:
    """Start the Turn that is owed, or give the time at which one may be."""
    bot_agenda = world.agenda.by_bot[bot]
    if not (bot_agenda.can_wake or len(bot_agenda.turns) > len(bot_agenda.running)):
        return None
    if world.draining or why_paused(world, bot) or not world.setup.is_ready(bot):
        return None
    if _recheck_waiting_turns(world, bot, bot_agenda):
        world.agenda.changed_bots[bot] = None
        return None
    if not has_turn_slot(world, bot, for_person=True):
        return None
    ready, due = ready_conversations(world, bot, world.now)
    for job in world.memory[FORGETTINGS].values():
        # A Turn there would be shown what is about to be erased, and could write it again.
        if job.bot == bot and not (job.source or job.is_done):
            ready.pop(job.conversation, None)
    takes_any = has_turn_slot(world, bot, for_person=False)
    if ready and not may_spend(world, bot, for_person=False):
        due, takes_any = min(due, wait_for_budget(world, bot)), False
        ready = ready if may_spend(world, bot, for_person=True) else {}
    choices = (
        ready if takes_any else {n: g for n, g in ready.items() if bot_agenda.waiting[n].people}
    )
    if choices:
        name = _choose(bot_agenda, choices)
        _start(world, bot, name, bot_agenda.waiting[name], choices[name])
        if len(ready) > 1:
            world.agenda.changed_bots[bot] = None
    return None if due == inf else due


def _recheck_waiting_turns(world: World, bot: str, bot_agenda: BotAgenda) -> bool:
    """Rechecks the waiting Turns. True if one will take a slot, which new Turns wait for."""
    for turn in bot_agenda.turns.values():
        if turn.id in world.flights or (TURNS, turn.id) in world.failing:
            continue
        for_person = answers_a_person(world, turn)
        if turn.hold in (None, "provider"):
            # A person's message moves the Turn up its model's queue, and a hold must be announced.
            if for_person and not turn.for_person:
                world.touch(TURNS, turn.id)
        elif turn.hold != "budget" or may_spend(world, bot, for_person):
            world.touch(TURNS, turn.id)
            if has_turn_slot(world, bot, for_person):
                return True
    return False


def ready_conversations(
    world: World, bot: str, now: float
) -> tuple[dict[str, list[Sources]], float]:
    bot_agenda = world.agenda.by_bot[bot]
    busy = {turn.conversation for turn in bot_agenda.turns.values()}
    on_trial = set()
    if world.memory[TRIALS]:
        on_trial = {it.conversation for it in world.live(TRIALS) if it.bot == bot}
    ready, due = {}, inf
    for name, waiting in bot_agenda.can_wake.items():
        if name in busy or (name in on_trial and not waiting.people):
            continue
        if groups := causes(waiting, now):
            ready[name] = groups
        else:
            due = min(due, next_due(waiting))
    return ready, due


def _choose(bot_agenda: BotAgenda, ready: dict[str, list[Sources]]) -> str:
    """Picks the longest waiting. People go first, but every few Turns other work gets one."""
    if len(ready) == 1:
        bot_agenda.passed_over = 0
        return next(iter(ready))
    people = [name for name in ready if bot_agenda.waiting[name].people]
    others = [name for name in ready if not bot_agenda.waiting[name].people]
    others_next = not people or (others and bot_agenda.passed_over >= PATIENCE_TURNS)
    bot_agenda.passed_over = bot_agenda.passed_over + 1 if others and not others_next else 0

    def since(name: str) -> int:
        return max(waiting_since(ready[name]), bot_agenda.waiting[name].served_seq)

    return min(others if others_next else people, key=since)


def _start(world: World, bot: str, name: str, waiting: Waiting, groups: list[Sources]) -> None:
    waiting.served_seq = world.seq
    harvest = Harvest(world, bot, waiting)
    harvest.take_in_order(groups)
    woke_by = {id: group[id] for id in harvest.taken for group in groups if id in group}
    ids, depths, late, started_at = tuple(woke_by), [], False, host_row(world).started_at
    for source in woke_by.values():
        depths.append(0 if source.retried else source.origin.depth)
        late = late or source.origin.late or (not source.wakes_now and source.due < started_at)
    depth = 1 if 0 in depths else max(depths) + 1
    if depth > world.profile(bot).limits.chain_turns:
        _stop_chain(world, bot, name, ids)
        return
    harvest.take_the_rest()
    prompt = store_prompt(world, world.setup.kit(bot, "orchestrator").within(name))
    number = bot_row(world, bot).turns + 1
    started = TurnStarted(bot, name, 0, "orchestrator", number, prompt, True, depth, ids, late)
    harvest.show(world.emit(started, cause=ids[0]), name, late)


def _stop_chain(world: World, bot: str, name: str, ids: tuple[int, ...]) -> None:
    cause = ensure_failure(world, bot)
    if name not in bot_row(world, bot).told_chain:
        text = (
            f"{bot} stopped a line of work: {world.profile(bot).limits.chain_turns} Turns followed"
            " from one another with no person, schedule or outside event between them"
            f" (`limits.chain_turns`). To let it go on, run `wakeful retry --all {bot}`."
        )
        announce_with_alert(world, cause, bot, name, text)
    world.emit(ChainStopped(bot, name, ids), cause=ids[0])
    world.agenda.changed_bots[bot] = None
