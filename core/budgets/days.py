"""Bringing the count of today's spending back from a day that the clock has not reached."""

from ..bots.rows import BOTS, bot_row
from ..kernel.readback import check_sums
from ..kernel.record import Fact
from ..kernel.state import State
from ..kernel.times import day_of
from ..kernel.world import World
from ..lifecycle.rows import HOSTS, host_row
from ..prompt import Usage
from .rows import DAYS


class BudgetDaySetBack(Fact, frozen=True, tag="budget_day_set_back"):
    """What was spent under a later date counts for today, so a wrong clock refills nothing."""

    bots: tuple[str, ...]

    def apply(self, state: State, seq: int, at: float) -> None:
        today, all_usage, all_money = day_of(at), Usage(), 0.0
        for bot in (bot_row(state, name) for name in self.bots):
            usage, money = bot.usage, bot.money
            if bot.day > today and (before := state.get(DAYS, f"{bot.id}/{today}")):
                usage, money = usage + before.usage, money + before.money
            state.update(BOTS, bot, day=today, usage=usage, money=money)
            all_usage, all_money = all_usage + usage, all_money + money
        check_sums(all_usage)
        state.update(HOSTS, host_row(state), day=today, usage=all_usage, money=all_money)


def set_day_back(world: World) -> None:
    today = day_of(world.now)
    if host_row(world).day > today:
        bots = sorted(bot.id for bot in world.live(BOTS) if bot.day >= today)
        world.emit(BudgetDaySetBack(tuple(bots)))
