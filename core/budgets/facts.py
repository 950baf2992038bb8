"""Facts about budgets."""

from ..bots.rows import BOTS, bot_row
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State


class BudgetSpent(Fact, frozen=True, tag="budget_spent"):
    bot: str
    day_and_budget: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(BOTS, bot_row(state, self.bot), told_spent=self.day_and_budget)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)
