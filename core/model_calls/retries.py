"""Rule 11: what follows a model call that failed. The Turn falls back, waits, is held or fails."""

from ..alerts.announcing import announce_with_alert, is_news
from ..alerts.failed_work import ensure_refusal
from ..alerts.held_work import CREDIT, raise_hold
from ..conversations.rules import announce
from ..kernel import ids
from ..kernel.backoff import backoff_seconds
from ..kernel.vocabulary import DM
from ..kernel.world import World
from ..prompt import Trouble
from ..transcripts.facts import HistorySetAside, InputWithdrawn
from ..transcripts.transcript import Transcript
from ..turns import endings
from ..turns.effects import TryFailed
from ..turns.facts import TurnHeld
from ..turns.rows import Turn
from ..turns.rules import answers_a_person, is_awaited
from ..turns.tables import TURNS
from .endpoints import choose, endpoint_of, endpoints_of
from .tries import FIRST_TRY, EndpointState, Failure, Rank, Tries

TRANSIENT = ("passing", "busy", "spent")
# These may be the fault of the transcript, and so be met by every later Turn.
HISTORY_TROUBLES = ("overflow", "rejected", "refused")


def tries_of(world: World, turn: Turn) -> Tries:
    home = world.setup.home
    models = [home.settings.models[it] for it in home.profiles[turn.bot].model_names(turn.role)]
    tries = world.tries.get(turn.id)
    if tries is None or tries.models != models:
        tries = world.tries[turn.id] = Tries(world.undo, models)
    return tries


def rank_of(world: World, turn: Turn, tries: Tries) -> Rank:
    return not answers_a_person(world, turn), tries.rounds, turn.id


def next_model(world: World, turn: Turn) -> tuple[str | None, Tries]:
    """The model that the step may call now. With None, the Turn waits for one or for its time."""
    if turn.id not in world.tries:
        first = world.setup.home.profiles[turn.bot].model_names(turn.role)[0]
        if endpoint_of(world, first).is_open:
            return first, FIRST_TRY
    tries, every = tries_of(world, turn), endpoints_of(world, turn)
    untried = {name: it for name, it in every.items() if name not in tries.failures}
    is_due = tries.until <= world.now
    model = choose(world, untried, rank_of(world, turn, tries)) if is_due else None
    if model is None:
        _wait_behind(world, turn, tries, list(every.values()))
    return model, tries


def after_failure(world: World, turn: Turn, model: str, failure: Failure) -> None:
    if turn.bot not in world.setup.home.profiles:
        return
    _after_failure(world, turn, model, failure)
    if failure.trouble == "lasting" and world.need(TURNS, turn.id).is_live:
        ensure_refusal(world, turn.bot, model)


def _after_failure(world: World, turn: Turn, model: str, failure: Failure) -> None:
    tries = tries_of(world, turn)
    if failure.trouble == "overflow" and not (tries.overflowed or turn.compacted):
        tries.overflowed, tries.failures = True, {}
        return
    tries.failures = {**tries.failures, model: failure}
    endpoints, rank = endpoints_of(world, turn), rank_of(world, turn, tries)
    untried = [it for name, it in endpoints.items() if name not in tries.failures]
    if any(it.opens_at(rank) <= world.now for it in untried):
        return
    failures, tries.failures = list(tries.failures.values()), {}
    message = "; then ".join(it.message for it in failures)
    troubles, server_works = [it.trouble for it in failures], tries.server_works
    tries.server_works = False
    if server_works and "passing" in troubles:
        _give_up(world, turn, tries, message, ["rejected"])
    elif untried or tries.sending == "probe" or any(it in TRANSIENT for it in troubles):
        _back_off(world, turn, tries, message, list(endpoints.values()))
        probes = (
            "passing" in troubles and tries.sending == "transcript" and _may_be_wedged(world, turn)
        )
        tries.sending = "probe" if probes else "transcript"
    elif any(it in HISTORY_TROUBLES for it in troubles):
        _give_up(world, turn, tries, message, troubles)
    else:
        endings.fail(world, turn, message, refused_by=model)


def _may_be_wedged(world: World, turn: Turn) -> bool:
    """It is held, and a person has written again: since it began, or since the last Turn failed."""
    turn = world.need(TURNS, turn.id)
    if turn.hold != "provider" or not answers_a_person(world, turn):
        return False
    waiting = world.agenda.by_bot[turn.bot].waiting.get(turn.conversation)
    return bool(waiting and waiting.people) or Transcript.before(world, turn.transcript, 0).is_stuck


def after_probe(tries: Tries) -> None:
    tries.sending, tries.server_works, tries.failures = "transcript", True, {}


def _back_off(
    world: World, turn: Turn, tries: Tries, message: str, endpoints: list[EndpointState]
) -> None:
    retry = world.setup.home.settings.retry
    tries.rounds, tries.is_heard = tries.rounds + 1, True
    seconds = backoff_seconds(tries.rounds, retry.first_seconds, retry.max_seconds)
    # Jitter takes off up to a quarter, so Turns that failed together do not retry together.
    tries.until = world.now + seconds * (1 - turn.id * 37 % 100 / 400)
    world.do(TryFailed(turn, tries.rounds, message))
    lasts = tries.rounds >= retry.tries_before_hold or turn.hold == "provider"
    if lasts or all(it.is_down for it in endpoints):
        _hold(world, turn, message, [it for it in endpoints if it.failure])


def _wait_behind(world: World, turn: Turn, tries: Tries, endpoints: list[EndpointState]) -> None:
    """The Turn may not call yet. If its endpoints are down, it is held as the others are."""
    failures = [it.failure for it in endpoints if it.failure]
    if turn.hold == "provider":
        if answers_a_person(world, turn):
            _hold(world, turn, world.text(turn.reason), [])
    elif len(failures) == len(endpoints):
        message = "; then ".join(it.message for it in failures)
        if not tries.is_heard:
            tries.is_heard = True
            world.do(TryFailed(turn, 1, message))
        if all(it.is_down for it in endpoints):
            _hold(world, turn, message, endpoints)


def _hold(world: World, turn: Turn, message: str, troubled: list[EndpointState]) -> None:
    """Holds the Turn under an Alert. A person who waits for it is told where they wait."""
    is_new, tells = turn.hold != "provider", not turn.told_held and answers_a_person(world, turn)
    if tells or is_new:
        world.emit(TurnHeld(turn.id, "provider", told=tells), message)
    is_spent = any(it.failure and it.failure.trouble == "spent" for it in troubled)
    cause = raise_hold(world, world.need(TURNS, turn.id), is_spent, is_new)
    # Someone may wait for delegated work too. In `dm` they have the Alert.
    may_wait = is_news(world, cause) if turn.assignment else is_new and is_awaited(world, turn)
    if tells or (may_wait and turn.conversation != DM):
        who = ids.optional(ids.ASSIGNMENT, turn.assignment) or f"Turn {turn.number}"
        when = "you have added credit" if cause.startswith(CREDIT) else "the model answers"
        text = f"{who} is held: {message}\n\nIt goes on by itself when {when}."
        announce_with_alert(world, cause, turn.bot, turn.conversation, text, turn.id)


def _give_up(world: World, turn: Turn, tries: Tries, message: str, troubles: list[Trouble]) -> None:
    transcript = Transcript.before(world, turn.transcript, 0)
    has_history = len(transcript.open_input(turn)) < len(transcript.items)
    if transcript.is_stuck and has_history and tries.sending == "transcript":
        # It may be too long, in words that we do not know, and a summary keeps more than nothing.
        may_shorten = troubles == ["rejected"] and not (tries.overflowed or turn.compacted)
        if may_shorten and not turn.hold:
            tries.overflowed = True
        else:
            tries.sending = "input"
        return
    if "refused" in troubles:
        withdraw_refused(world, turn)
        message = f"{message.rstrip('.')}. What it was last shown is left out of later prompts."
    elif "overflow" in troubles:
        message += overflow_advice(turn)
    endings.fail(world, turn, message)


def withdraw_refused(world: World, turn: Turn) -> None:
    """Later Turns leave out what may have made a model refuse. An Assignment keeps its task."""
    transcript = Transcript.before(world, turn.transcript, 0)
    if not transcript.has_withdrawn(turn):
        harvests = () if turn.assignment else transcript.open_input(turn)
        seqs = {*transcript.unanswered(), *(item.record.seq for item in harvests)}
        world.emit(InputWithdrawn(turn.id, tuple(sorted(seqs))))


def set_history_aside(world: World, turn: Turn) -> None:
    """The model answered only when the history was left out, so it stays out."""
    kept = Transcript.before(world, turn.transcript, 0).open_input(turn)
    world.emit(HistorySetAside(turn.id, tuple(item.record.seq for item in kept)))
    who = ids.optional(ids.ASSIGNMENT, turn.assignment) or turn.bot
    text = (
        f"The model would not take the history of this work in any form, so {who} goes on without"
        " it. Nothing is erased: `wakeful transcript` still shows it all."
    )
    announce(world, turn.bot, turn.conversation, text, turn.id)


def overflow_advice(turn: Turn) -> str:
    reset = "" if turn.assignment else ", or start afresh with `wakeful conversation reset`"
    return f". Check the model's `context_tokens`{reset}."
