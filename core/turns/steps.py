"""The step loop: what a Turn does next. Orchestrators and Assignments share it."""

from ..approvals import rules as approvals
from ..assignments.rows import ASSIGNMENTS
from ..assignments.slots import why_no_slot
from ..bots.pausing import why_paused
from ..budgets.counting import count_interrupted
from ..budgets.rules import may_spend, wait_for_budget
from ..errors import Refusal
from ..kernel.world import World
from ..model_calls import endpoints, retries
from ..transcripts.facts import ModelAsked, RequestsShown
from . import endings, planned_endings, tool_calls
from .effects import AskModel, Cancel
from .facts import PromptChanged
from .harvest import Harvest, is_an_owner_waiting
from .rows import Turn
from .rules import answers_a_person, go_on, hold, store_prompt
from .tables import TURNS


def serve_turn(world: World, id: int) -> float | None:
    """Make one move. A move changes the Turn's row, which brings the next."""
    turn = world.get(TURNS, id)
    if turn is None or turn.ended_at is not None:
        world.tries.pop(id, None)
        world.repeats.pop(id, None)
        endpoints.end_call(world, id)
        if turn and id in world.flights:
            world.do(Cancel(turn, world.flights.pop(id)))
        return None
    if id in world.flights:
        return None
    if turn.asking:
        endpoints.end_call(world, id)
        count_interrupted(world, turn)
        return None
    if world.draining or _must_wait(world, turn):
        return None
    ends_as_planned = planned_endings.is_due(world, turn)
    if turn.calls_done == turn.calls and not (turn.closing or ends_as_planned):
        return _ask_model(world, turn)
    if turn.hold:
        go_on(world, turn)
    elif turn.calls_done < turn.calls:
        tool_calls.take_next(world, turn)
    elif ends_as_planned:
        endings.close(world, turn, planned_endings.reply_of(world, turn))
    else:
        endings.succeed(world, turn)
    return None


def _must_wait(world: World, turn: Turn) -> bool:
    if turn.hold == "approval" and approvals.awaits_person(world, turn):
        _refuse_if_denied(world, turn)
        return True
    if why := why_paused(world, turn.bot):
        hold(world, turn, "paused", why)
        return True
    if not world.setup.is_ready(turn.bot):
        return True
    # A Turn held by its provider retries with no slot, and takes one when it is answered.
    if turn.hold in (None, "provider"):
        return False
    # A Turn that its budget still holds does not queue for a slot.
    if turn.hold == "budget" and not may_spend(world, turn.bot, answers_a_person(world, turn)):
        return False
    if why := why_no_slot(world, turn):
        hold(world, turn, "slot", why)
    return bool(why)


def _refuse_if_denied(world: World, turn: Turn) -> None:
    if turn.bot in world.setup.home.profiles and world.setup.is_ready(turn.bot):
        try:
            tool_calls.open_call(world, turn)
        except Refusal as refusal:
            # A new `deny` holds at once.
            tool_calls.finish(world, turn, None, {"error": str(refusal)})


def _ask_model(world: World, turn: Turn) -> float | None:
    limits = world.profile(turn.bot).limits
    if turn.steps >= (limits.assignment_steps if turn.assignment else limits.turn_steps):
        setting = "assignment_steps" if turn.assignment else "turn_steps"
        why = f"it reached its limit of {turn.steps} steps (`limits.{setting}`)"
        endings.fail(world, turn, why)
        return None
    for_person = answers_a_person(world, turn)
    if not may_spend(world, turn.bot, for_person):
        hold(world, turn, "budget", "today's budget is spent")
        return wait_for_budget(world, turn.bot)
    if turn.hold not in (None, "provider"):
        go_on(world, turn)
        turn = world.need(TURNS, turn.id)
    model, tries = retries.next_model(world, turn)
    if model is None:
        return tries.until if tries.until > world.now else None
    # One step takes in one harvest, so what it is shown stays within the bounds.
    needs_a_person = for_person and not turn.for_person and not may_spend(world, turn.bot, False)
    if not turn.has_news or needs_a_person:
        join(world, turn, must=needs_a_person)
    kit = world.setup.kit(turn.bot, turn.role).within(turn.conversation)
    if kit.digest != turn.prompt:
        world.emit(PromptChanged(turn.id, store_prompt(world, kit)))
    world.emit(ModelAsked(turn.id, model))
    turn = world.need(TURNS, turn.id)
    endpoints.begin_call(world, turn, model)
    world.do(
        AskModel(
            turn,
            world.start_flight(turn),
            world.setup.home,
            kit,
            tries.rounds,
            tries.overflowed,
            tries.sending,
        )
    )
    # Nothing is owed to a Turn while its call is under way.
    del world.touched[TURNS, turn.id]
    return None


def join(world: World, turn: Turn, must: bool = False) -> None:
    """Rules 9 and 14: a person's message, or a request, joins a Turn at its next step."""
    if turn.assignment:
        if unread := world.need(ASSIGNMENTS, turn.assignment).unread:
            world.emit(RequestsShown(turn.id, unread, world.profile(turn.bot).timezone))
        return
    waiting = world.agenda.by_bot[turn.bot].waiting.get(turn.conversation)
    if waiting and waiting.people:
        if not (turn.trusted or turn.for_person or must) and is_an_owner_waiting(waiting):
            # In this Turn the owner would have no more rights than the outsider (rule 29).
            return
        harvest = Harvest(world, turn.bot, waiting)
        harvest.take_in_order([waiting.people])
        harvest.show(turn.id, turn.conversation)
