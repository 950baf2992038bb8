"""The daily limit that a bot is nearest to, which its bar shows."""

from msgspec import Struct

from ...core.bots.rows import bot_row
from ...core.budgets.rules import RESERVE, counted_tokens, used_today
from ...core.kernel.reader import Reader
from ...core.lifecycle.rows import host_row
from ...core.settings.home import Home


class Limit(Struct, frozen=True):
    used: float
    most: float
    is_money: bool
    # Whether it is the budget for all bots together.
    is_shared: bool

    @property
    def share(self) -> float:
        return self.used / self.most if self.most else 1

    @property
    def is_spent(self) -> bool:
        """What is left, if any, is kept for answering people."""
        return self.share >= 1 - RESERVE


def nearest_limit(reader: Reader, home: Home, bot: str, now: float) -> Limit:
    limits = []
    own, shared = used_today(bot_row(reader, bot), now), used_today(host_row(reader), now)
    budgets = (False, own, home.profile(bot).budget), (True, shared, home.settings.budget)
    for is_shared, (usage, money), budget in budgets:
        if budget.tokens_per_day is not None:
            limits.append(Limit(counted_tokens(usage), budget.tokens_per_day, False, is_shared))
        if budget.money_per_day is not None:
            limits.append(Limit(money, budget.money_per_day, True, is_shared))
    return max(limits, key=lambda it: it.share)
