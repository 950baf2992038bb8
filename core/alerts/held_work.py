"""The Alerts for work that waits: for a model, for a budget, behind a backlog, or for its bot."""

from ..bots.rows import BOTS, bot_row
from ..budgets.rules import BUDGET, has_room
from ..kernel.record import Record
from ..kernel.world import World
from ..lifecycle.rows import host_row
from ..model_calls.endpoints import endpoints_of
from ..schedules.rows import SCHEDULES, Scheduled
from ..sources.facts import SourceAdmitted, SourcesRetried
from ..sources.tables import SOURCES, sources_index
from ..turns.facts import TurnHeld
from ..turns.rows import Turn
from ..turns.tables import TURNS
from ..watches.rows import WATCHES, Watched
from .failed_work import endpoint_name
from .rows import Alert
from .rules import ensure_alert, open_alert, open_alerts, raise_alert

OUTAGE = "outage/"
CREDIT = "credit/"
BACKLOG = "backlog/"
GONE = "gone/"


def _first_model(world: World, turn: Turn) -> str:
    return world.profile(turn.bot).model_names(turn.role)[0]


def raise_hold(world: World, turn: Turn, is_spent: bool, is_new: bool) -> str:
    """Gives the cause, which all Turns that would rather call the same endpoint share."""
    model = _first_model(world, turn)
    if is_spent:
        text = (
            f"Work is held, because the credit for the model `{model}` is spent.\n\n"
            "It goes on by itself when you have added credit."
        )
    else:
        text = (
            f"Work is held, because the model `{model}` does not answer.\n\n"
            "It goes on by itself when the model answers. If its settings are wrong, mend"
            " wakeful.yaml and run `wakeful reload`."
        )
    name = endpoint_name(world, model)
    # An account with no credit may fail in other ways too, and a restart forgets which it was.
    cause = (CREDIT if is_spent or open_alert(world, CREDIT + name) else OUTAGE) + name
    if cause.startswith(CREDIT) and not is_spent:
        return cause
    (raise_alert if is_new else ensure_alert)(world, cause, text, turn.bot, turn.reason)
    return cause


def _held(world: World) -> list[Turn]:
    """One Turn for each bot and role that waits for a provider."""
    held = {
        (turn.bot, turn.role): turn
        for turn in world.live(TURNS)
        if turn.hold == "provider" and turn.bot in world.setup.home.profiles
    }
    return list(held.values())


def hold_lasts(world: World, alert: Alert) -> bool:
    """A Turn that a reload gave another model keeps it open until that model has been tried."""
    names = {endpoint_name(world, _first_model(world, turn)) for turn in _held(world)}
    return alert.cause.partition("/")[2] in names or any(
        not (open_alert(world, OUTAGE + name) or open_alert(world, CREDIT + name)) for name in names
    )


def budget_lasts(world: World, alert: Alert) -> bool:
    home, bot = world.setup.home, alert.cause.removeprefix(BUDGET)
    if not bot:
        return not has_room(host_row(world), home.settings.budget, world.now, for_person=False)
    return bot in home.profiles and not has_room(
        bot_row(world, bot), home.profiles[bot].budget, world.now, for_person=False
    )


def _is_full(world: World, bot: str) -> bool:
    home = world.setup.home
    is_full = world.agenda.by_bot[bot].pending >= home.settings.door.max_pending
    return is_full and bot in home.profiles


def backlog_lasts(world: World, alert: Alert) -> bool:
    return _is_full(world, alert.bot)


def _is_stranded(world: World, bot: str) -> bool:
    return bot not in world.setup.home.profiles and bool(
        world.agenda.by_bot[bot].pending
        or world.scan(sources_index(bot, "needs_repair"), limit=1)
        or any(turn.bot == bot for turn in world.live(TURNS))
        or any(it.plan.bot == bot and _was_set_by_bot(it) for it in world.live(SCHEDULES))
        or any(it.plan.bot == bot and _was_set_by_bot(it) for it in world.live(WATCHES))
    )


def _was_set_by_bot(row: Scheduled | Watched) -> bool:
    return row.state == "active" and not row.plan.name


def absence_lasts(world: World, alert: Alert) -> bool:
    return _is_stranded(world, alert.bot)


def _look_at(world: World, bot: str) -> None:
    if _is_full(world, bot):
        text = (
            f"The backlog of {bot} is full, so new Sources are being refused.\n\n"
            f"`wakeful inbox {bot} --state pending` shows what waits, and"
            f" `wakeful dismiss --pending {bot}` drops it; add `--conversation NAME` for just one"
            " Conversation. A `passive` rule that routes to a Conversation which never wakes fills"
            " it, and `door.max_pending` is its size."
        )
        ensure_alert(world, BACKLOG + bot, text, bot)
    elif _is_stranded(world, bot):
        text = (
            f"{bot} still has work, but bots/{bot}.yaml is gone.\n\n"
            f"To let the work go on, put the file back and run `wakeful reload`. To end it, see"
            f" `wakeful turns {bot}`, `wakeful assignments {bot}`, `wakeful schedule list {bot}`"
            " and `wakeful watches list`, and stop or cancel what is live. Then"
            f" `wakeful inbox {bot}` shows its Sources, and"
            f" `wakeful dismiss --all --pending {bot}` drops them."
        )
        ensure_alert(world, GONE + bot, text, bot)


def after_admission(world: World, record: Record, admitted: SourceAdmitted) -> None:
    _look_at(world, admitted.origin.bot)


def after_retry(world: World, record: Record, retried: SourcesRetried) -> None:
    _look_at(world, world.need(SOURCES, retried.sources[0]).origin.bot)


def after_hold(world: World, record: Record, held: TurnHeld) -> None:
    """A Turn can begin after its bot has gone, as when its clone is ready."""
    if (bot := world.need(TURNS, held.turn).bot) not in world.setup.home.profiles:
        _look_at(world, bot)


def find_held_work(world: World) -> None:
    for bot in sorted({*world.agenda.by_bot, *(row.id for row in world.live(BOTS))}):
        _look_at(world, bot)
    # A hold's Alert clears while its bot is gone, and the Turn is still held when the bot is back.
    if not (open_alerts(world, OUTAGE) or open_alerts(world, CREDIT)):
        for turn in _held(world):
            failure = next(iter(endpoints_of(world, turn).values())).failure
            raise_hold(world, turn, bool(failure and failure.trouble == "spent"), is_new=False)
