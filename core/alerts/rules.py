"""Raising and clearing Alerts. There is one for each cause, however often that strikes.

A cause is a stable key, such as `watch/ada/news`. An Alert's text is never erased, so it holds only
the Host's own words: first a sentence that says what is wrong, then a blank line and what to do.
What others wrote, such as a server's error, stays in its own record, which `detail` names.
"""

from collections.abc import Container, Hashable

from ..kernel.times import DAY_SECONDS
from ..kernel.world import Change, World
from .facts import AlertCleared, AlertOpened, AlertRepeated
from .rows import ALERTS, Alert, cause_index

# A cause that comes back within this time of the owner's last news opens the same Alert again.
RELAPSE_SECONDS = DAY_SECONDS


def open_alerts(world: World, prefix: str = "") -> list[Alert]:
    rows = world.memory[ALERTS].values()
    return [it for it in rows if it.cleared_at is None and it.cause.startswith(prefix)]


def open_alert(world: World, cause: str) -> Alert | None:
    """Find the cause's open Alert. This reads no disk, so any rule can afford to ask."""
    return next((it for it in open_alerts(world, cause) if it.cause == cause), None)


def raise_alert(world: World, cause: str, text: str, bot: str = "", detail: int = 0) -> None:
    """Opens the cause's Alert, or adds one to its count. Each call writes a Fact."""
    if alert := open_alert(world, cause) or _lately_cleared(world, cause):
        reworded = text != world.text(alert.text)
        world.emit(AlertRepeated(alert.id, reworded, detail), text if reworded else "")
    else:
        world.emit(AlertOpened(cause, bot, detail), text, detail)


def ensure_alert(world: World, cause: str, text: str, bot: str = "", detail: int = 0) -> None:
    """`raise_alert` for a duty or a poll, which sees one trouble many times and counts it once."""
    if not open_alert(world, cause):
        raise_alert(world, cause, text, bot, detail)


def clear_alert(world: World, cause: str) -> None:
    """Clear the cause's open Alert. If there is none, nothing is written."""
    if alert := open_alert(world, cause):
        world.emit(AlertCleared(alert.id))


def clear_alerts(world: World, prefix: str, keep: Container[str] = ()) -> None:
    """Clears the causes that start with `prefix`, as when their settings have been removed."""
    for alert in open_alerts(world, prefix):
        if alert.cause not in keep:
            world.emit(AlertCleared(alert.id))


def _lately_cleared(world: World, cause: str) -> Alert | None:
    for id in world.scan(cause_index(cause), limit=1, newest_first=True):
        alert = world.need(ALERTS, id)
        if alert.told == "open" or abs(world.now - alert.told_at) < RELAPSE_SECONDS:
            return alert
    return None


class RaiseAlert(Change, frozen=True):
    """With `counts` off it is `ensure_alert`."""

    is_retried = True

    cause: str
    text: str
    bot: str = ""
    counts: bool = True

    def retry_key(self) -> Hashable:
        return "alert", self.cause

    def decide(self, world: World) -> None:
        (raise_alert if self.counts else ensure_alert)(world, self.cause, self.text, self.bot)


class ClearAlert(Change, frozen=True):
    is_retried = True

    cause: str

    def retry_key(self) -> Hashable:
        return "alert", self.cause

    def decide(self, world: World) -> None:
        clear_alert(world, self.cause)
