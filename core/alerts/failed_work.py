"""The Alert for a bot's Sources that need repair, and the one for a model that refuses calls."""

from collections.abc import Iterator
from typing import get_args

from ..kernel.record import Record
from ..kernel.vocabulary import HOST, Role
from ..kernel.world import World
from ..model_calls.tries import endpoint_key
from ..settings.setup import digest_of
from ..sources.facts import SourcesDismissed
from ..sources.rows import Source
from ..sources.tables import SOURCES, failed_firings_index, sources_index
from ..turns.facts import TurnEnded
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .rows import ALERTS, Alert
from .rules import clear_alert, ensure_alert, open_alert, open_alerts, raise_alert

FAILED = "failed/"
REFUSED = "refused/"


def endpoint_name(world: World, model: str) -> str:
    """Names an endpoint in a cause. It is a digest, since a URL may hold a secret."""
    return digest_of(repr(endpoint_key(world.setup.home.settings.models[model])).encode())[:12]


def _failed_text(bot: str) -> str:
    return (
        f"Work of {bot} has failed, and waits for you.\n\n"
        f"Nothing is lost: `wakeful inbox {bot} --state needs_repair` lists it,"
        f" `wakeful retry --all {bot}` tries it again, and `wakeful dismiss --all {bot}` drops it."
    )


def _refused_text(model: str) -> str:
    return (
        f"Calls to the model `{model}` fail, in a way that waiting will not mend.\n\n"
        "`wakeful check --live` tests its key and settings. Once they are right,"
        " `wakeful retry --all BOT` tries the failed work again."
    )


def raise_failure(world: World, turn: Turn, refused_by: str, detail: int) -> str:
    """Gives the cause. A model's refusal is one Alert, however many bots meet it."""
    if refused_by in world.setup.home.settings.models:
        cause, text = REFUSED + endpoint_name(world, refused_by), _refused_text(refused_by)
    else:
        cause, text = FAILED + turn.bot, _failed_text(turn.bot)
    raise_alert(world, cause, text, turn.bot, detail)
    return cause


def ensure_failure(world: World, bot: str, detail: int = 0) -> str:
    ensure_alert(world, FAILED + bot, _failed_text(bot), bot, detail)
    return FAILED + bot


def ensure_refusal(world: World, bot: str, model: str) -> None:
    """The owner should know of a refused key even while a fallback does the work."""
    if model in world.setup.home.settings.models:
        ensure_alert(world, REFUSED + endpoint_name(world, model), _refused_text(model), bot)


def note_answer(world: World, model: str) -> None:
    if world.memory[ALERTS] and model in world.setup.home.settings.models:
        _end_refusal(world, REFUSED + endpoint_name(world, model))


def _end_refusal(world: World, cause: str) -> None:
    if open_alert(world, cause):
        clear_alert(world, cause)
        find_failed_work(world)


def _refusals_of(world: World, bot: str) -> set[str]:
    profile = world.setup.home.profiles.get(bot)
    models = {it for role in get_args(Role) for it in profile.model_names(role)} if profile else ()
    return {REFUSED + endpoint_name(world, model) for model in models}


def find_failed_work(world: World) -> None:
    """Ends the refusals of models that no bot uses, and raises what no other Alert speaks for."""
    bots = world.setup.home.profiles
    refusals = {it.cause for it in open_alerts(world, REFUSED)}
    used = {bot: _refusals_of(world, bot) & refusals for bot in bots} if refusals else {}
    for cause in sorted(refusals.difference(*used.values())):
        clear_alert(world, cause)
    for bot in bots:
        if not used.get(bot) and (source := _last_failed(world, bot)):
            turn = world.get(TURNS, source.turn)
            ensure_failure(world, bot, turn.reason if turn else 0)


def _in_turns(world: World, bot: str) -> Iterator[Source]:
    for turn in world.agenda.by_bot[bot].turns.values():
        yield from (world.need(SOURCES, id) for id in turn.source_ids)


def _last_failed(world: World, bot: str) -> Source | None:
    """It leaves out what a person stopped, and a firing whose successor is under way."""
    for id in world.walk(sources_index(bot, "needs_repair"), newest_first=True):
        source = world.need(SOURCES, id)
        turn, origin = world.get(TURNS, source.turn), source.origin
        is_replaced = origin.kind == "schedule" and any(
            it.origin.sender == origin.sender and it.id > id for it in _in_turns(world, bot)
        )
        if not (is_replaced or (turn and turn.state == "stopped")):
            return source
    return None


def failure_lasts(world: World, alert: Alert) -> bool:
    """Work that is being tried again may fail again, so the Alert waits for the outcome."""
    bot = alert.bot
    if bot not in world.setup.home.profiles:
        return False
    waiting = world.agenda.by_bot[bot].can_wake.values()
    return (
        _last_failed(world, bot) is not None
        or any(it.retried or _earlier_firings(world, it) for it in _in_turns(world, bot))
        or any(s.retried for it in waiting for of in (it.people, it.waking) for s in of.values())
    )


def _earlier_firings(world: World, source: Source) -> list[int]:
    origin = source.origin
    if origin.kind != "schedule":
        return []
    return [id for id in world.walk(failed_firings_index(origin)) if id < source.id]


def drop_earlier_firings(world: World, record: Record, ended: TurnEnded) -> None:
    """A schedule's firing replaces those that failed before it, so one at most needs repair."""
    for id in world.need(TURNS, ended.turn).woke_by:
        if earlier := _earlier_firings(world, world.need(SOURCES, id)):
            world.emit(SourcesDismissed(tuple(earlier), HOST), cause=id)


def end_dismissed_refusals(world: World, record: Record, dismissed: SourcesDismissed) -> None:
    """With all of its failed work dismissed, no call may ever come to show that a key is mended."""
    if dismissed.by == HOST or not open_alerts(world, REFUSED):
        return
    whose = world.need(SOURCES, dismissed.sources[0]).origin.bot
    causes = _refusals_of(world, whose)
    causes.update(it.cause for it in open_alerts(world, REFUSED) if it.bot == whose)
    for bot in world.setup.home.profiles:
        if _last_failed(world, bot):
            causes -= _refusals_of(world, bot)
    for cause in sorted(causes):
        clear_alert(world, cause)
