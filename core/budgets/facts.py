"""Facts about budgets."""

from typing import TypeVar

from msgspec.structs import replace

from ..bots.rows import BOTS, Bot, bot_row
from ..kernel.readback import check_sums
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..kernel.times import day_of
from ..lifecycle.rows import HOSTS, HostRow, host_row
from ..prompt import Usage
from .rows import DAYS, Day

Spender = TypeVar("Spender", Bot, HostRow)


def add_spending(state: State, name: str, at: float, usage: Usage, money: float) -> None:
    """Count a call towards the day's budgets: the bot's, and the Host's."""
    bot, host, day = bot_row(state, name), host_row(state), day_of(at)
    if 0 < bot.day < day:
        state.add(DAYS, Day(f"{bot.id}/{bot.day}", bot.usage, bot.money))
    new_bot, new_host = _added_to(bot, day, usage, money), _added_to(host, day, usage, money)
    check_sums(new_bot.usage, new_host.usage)
    state.write(BOTS, bot, new_bot)
    state.write(HOSTS, host, new_host)


def _added_to(row: Spender, day: int, usage: Usage, money: float) -> Spender:
    if day <= row.day:
        return replace(row, usage=row.usage + usage, money=row.money + money)
    return replace(row, day=day, usage=usage, money=money)


class BudgetSpent(Fact, frozen=True, tag="budget_spent"):
    bot: str
    day_and_budget: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(BOTS, bot_row(state, self.bot), told_spent=self.day_and_budget)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)
