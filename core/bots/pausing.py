"""Rule 25: pausing and resuming a bot, or the whole Host."""

from msgspec import Struct

from ..kernel.operation import Operation
from ..kernel.world import World, recheck_all_work
from ..lifecycle.rows import host_row
from .facts import PauseSet
from .rows import bot_row


def why_paused(world: World, bot: str) -> str:
    """Why the bot is paused, or empty if it is not."""
    if bot not in world.setup.home.profiles:
        return f"the home has no profile for {bot}"
    if host_row(world).paused:
        return "the Host is paused"
    return f"{bot} is paused" if bot_row(world, bot).paused else ""


class Pause(Struct, frozen=True):
    bot: str | None
    paused: bool


class SetPause(Operation, frozen=True):
    """Pause or resume a bot, or the whole Host if `bot` is empty. Steps under way finish."""

    bot: str
    paused: bool

    def carry_out(self, world: World) -> Pause:
        if self.bot:
            world.profile(self.bot)
        if (bot_row(world, self.bot) if self.bot else host_row(world)).paused != self.paused:
            world.emit(PauseSet(self.bot, self.paused, self.by.name))
            recheck_all_work(world)
        return Pause(self.bot or None, self.paused)
