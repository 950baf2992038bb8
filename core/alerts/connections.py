"""The Alerts for messages that did not arrive, and for channels and MCP servers that are down."""

from typing import Literal

from ..channels.settings import place_of
from ..kernel import ids
from ..kernel.world import Change, World
from ..outbox.rows import DELIVERIES, Delivery, outbox_index
from .facts import AlertTold
from .rows import Alert
from .rules import clear_alert, ensure_alert, open_alert, raise_alert

UNDELIVERED = "undelivered/"
CHANNEL = "channel/"
UNHEARD = "unheard/"
MCP = "mcp/"


def _undelivered_text(delivery: Delivery, ended: list[int], note: str = "") -> str:
    listed = " ".join(ids.public(DELIVERIES.prefix, id) for id in ended)
    outcome = "did not reach" if delivery.state == "failed" else "may or may not have reached"
    return (
        f"{ids.public(ids.MESSAGE, delivery.message)} {outcome} {delivery.conversation}.\n\n{note}"
        f"`wakeful outbox retry {listed}` sends it again, and `wakeful outbox dismiss {listed}`"
        " leaves it. `wakeful outbox list` shows any others."
    )


def _is_channel_down(world: World, delivery: Delivery) -> bool:
    """While it is, its own Alert speaks for the messages that it loses."""
    cause = f"{CHANNEL}{delivery.bot}/{place_of(delivery.conversation)[0]}"
    return open_alert(world, cause) is not None and _is_configured(world, cause)


def raise_undelivered(world: World, delivery: Delivery, ended: list[int]) -> None:
    if not _is_channel_down(world, delivery):
        text = _undelivered_text(delivery, ended)
        raise_alert(world, UNDELIVERED + delivery.bot, text, delivery.bot, delivery.reason)


def _undelivered(world: World, bot: str) -> list[int]:
    return world.scan_all([outbox_index("failed", bot), outbox_index("unknown", bot)], limit=1)


def undelivered_lasts(world: World, alert: Alert) -> bool:
    """A message that is being sent again may fail again, so the Alert waits for the outcome."""
    return bool(_undelivered(world, alert.bot)) or any(
        it.bot == alert.bot and it.decided_by for it in world.live(DELIVERIES)
    )


def find_undelivered(world: World) -> None:
    if not _undelivered(world, ""):
        return
    for bot in world.setup.home.profiles:
        _ensure_undelivered(world, bot)


def _ensure_undelivered(world: World, bot: str, note: str = "") -> None:
    for state in ("failed", "unknown"):
        for id in world.walk(outbox_index(state, bot)):
            if not _is_channel_down(world, delivery := world.need(DELIVERIES, id)):
                text = _undelivered_text(delivery, [id], note)
                ensure_alert(world, UNDELIVERED + bot, text, bot, delivery.reason)
                return


def _end_channel_outage(world: World, alert: Alert, name: str) -> None:
    """If messages were given up meanwhile, one message says both that and that it works again."""
    clear_alert(world, alert.cause)
    if open_alert(world, UNDELIVERED + alert.bot):
        return
    note = f"The channel `{name}` works again, but was down for too long. "
    _ensure_undelivered(world, alert.bot, note)
    undelivered = open_alert(world, UNDELIVERED + alert.bot)
    if undelivered and undelivered.told != "open" and alert.told == "open":
        world.emit(AlertTold(alert.id, "cleared"))


def _is_configured(world: World, cause: str) -> bool:
    kind, bot, name = cause.split("/", 2)
    profile = world.setup.home.profiles.get(bot)
    return bool(profile and name in (profile.mcp if kind == "mcp" else profile.channels))


def connection_lasts(world: World, alert: Alert) -> bool:
    return _is_configured(world, alert.cause)


class NoteConnection(Change, frozen=True):
    """Whether a bot's channel or MCP server is down. `why` must hold no secret."""

    kind: Literal["channel", "mcp"]
    bot: str
    name: str
    is_down: bool
    why: str = ""

    def decide(self, world: World) -> None:
        cause = f"{self.kind}/{self.bot}/{self.name}"
        if not self.is_down:
            if self.kind == "channel" and (alert := open_alert(world, cause)):
                _end_channel_outage(world, alert, self.name)
            clear_alert(world, cause)
        elif _is_configured(world, cause):
            what, key = ("MCP server", "mcp") if self.kind == "mcp" else ("channel", "channels")
            advice = (
                f"The Host keeps trying. `wakeful check --live` tests `{key}.{self.name}` of"
                f" bots/{self.bot}.yaml, and the Host's log has each error."
            )
            headline = f"The {what} `{self.name}` of {self.bot} is down."
            text = "\n\n".join(filter(None, (headline, self.why, advice)))
            ensure_alert(world, cause, text, self.bot)


class NoteUnheard(Change, frozen=True):
    """A channel left out a message that may be a listed person's; or, with no `why`, heard one."""

    bot: str
    name: str
    why: str

    def decide(self, world: World) -> None:
        cause = f"{UNHEARD}{self.bot}/{self.name}"
        if not self.why:
            clear_alert(world, cause)
        elif _is_configured(world, cause):
            text = (
                f"The channel `{self.name}` of {self.bot} left out a message, since it could not"
                f" prove who sent it.\n\n{self.why} `wakeful outbox refused` and the Host's log"
                " say more. If it was forged or junk, there is nothing to do."
            )
            raise_alert(world, cause, text, self.bot)
