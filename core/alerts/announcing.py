"""When the owner hears of an Alert: as it opens, daily while it lasts, and as it clears."""

from ..bots.pausing import why_paused
from ..conversations.facts import MessageSent
from ..conversations.rows import line_of, messages_index
from ..conversations.rules import announce
from ..kernel.times import DAY_SECONDS
from ..kernel.vocabulary import DM
from ..kernel.world import World
from .facts import AlertTold
from .rows import Alert
from .rules import open_alert
from .views import headline_of, text_of

# How long an Alert must stay clear before the owner is told so, by how often they have been told
# that before. A cause that comes and goes thus ends up costing one reminder a day.
SETTLING_SECONDS = (0, 900, 4 * 3600, DAY_SECONDS)
# All bots share these causes, and the first bot to meet one may have no chat.
OF_MODELS = ("outage/", "credit/", "refused/")


def tell_if_due(world: World, alert: Alert) -> float | None:
    """Gives the time at which it will be due, if it is not yet."""
    if alert.cleared_at is not None:
        since = alert.cleared_at
        wait_seconds = SETTLING_SECONDS[min(alert.all_clears, len(SETTLING_SECONDS) - 1)]
    else:
        since, wait_seconds = alert.told_at, DAY_SECONDS if alert.told == "open" else 0
    # A time far in the future was read from a wrong clock, and is not waited for.
    if wait_seconds and since - wait_seconds < world.now < since + wait_seconds:
        return since + wait_seconds
    _tell(world, alert)
    return None


def is_news(world: World, cause: str) -> bool:
    """Whether the cause's Alert is open, and the owner has yet to hear of it."""
    alert = open_alert(world, cause)
    return alert is not None and alert.told != "open"


def announce_with_alert(
    world: World, cause: str, bot: str, conversation: str, text: str, turn: int = 0
) -> None:
    """Tells a Conversation of trouble that has an Alert, so that no owner reads it twice."""
    alert = open_alert(world, cause)
    if alert is None or alert.told == "open":
        announce(world, bot, conversation, text, turn)
    elif conversation == DM:
        world.emit(AlertTold(alert.id, "open"))
        world.emit(MessageSent(bot, DM, "system", turn, alert=alert.id), text, turn)
    else:
        said = world.emit(MessageSent(bot, conversation, "system", turn), text, turn)
        line = line_of(world, bot, conversation)
        if line and world.scan(messages_index(line.asker, DM), said, limit=1):
            # It was passed on to the `dm` of the bot that asked.
            world.emit(AlertTold(alert.id, "open"))
        else:
            _tell(world, alert, after=said)


def _tell(world: World, alert: Alert, after: int = 0) -> None:
    """The chats that were sent the message `after` are not sent this one."""
    bot = _speaker(world, alert)
    if bot is None:
        return
    if alert.state == "cleared":
        about, text = "", f"Cleared: {headline_of(world, alert)}"
    else:
        # Only the bot whose Conversation holds the detail can erase a copy of it.
        place = world.place_of(world.record(alert.detail)) if alert.detail else None
        about = place.conversation if place and place.bot == bot else ""
        text = f"{_lead(alert)}: {text_of(world, alert, with_detail=bool(about))}"
    told = world.emit(AlertTold(alert.id, alert.state))
    world.emit(MessageSent(bot, DM, "system", alert=alert.id, about=about), text, after or told)


def _lead(alert: Alert) -> str:
    if alert.told == "open":
        return "Still open" if alert.count == 1 else f"Still open ({alert.count:,} times)"
    return "Alert, again" if alert.all_clears else "Alert"


def _speaker(world: World, alert: Alert) -> str | None:
    """The bot in whose `dm` it is told: its own, or else the one most likely to reach an owner."""
    profiles = world.setup.home.profiles
    if alert.bot in profiles and not alert.cause.startswith(OF_MODELS):
        return alert.bot

    def rank(bot: str) -> tuple[bool, bool, bool, str]:
        has_chat = any(it.owners and it.forward_dm for it in profiles[bot].channels.values())
        return not has_chat, bot != alert.bot, bool(why_paused(world, bot)), bot

    return min(profiles, key=rank, default=None)
