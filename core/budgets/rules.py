"""Rule 24: the daily budgets, which the journal keeps count of."""

from ..alerts.rules import ensure_alert
from ..bots.rows import Bot, bot_row
from ..kernel.reader import Reader
from ..kernel.times import DAY_SECONDS, day_of
from ..kernel.world import World
from ..lifecycle.rows import HostRow, host_row
from ..prompt import Usage
from ..settings.home import Home
from .facts import BudgetSpent
from .settings import Budget, HostBudget

CACHED_WEIGHT = 0.1
RESERVE = 0.1
NO_BUDGET = HostBudget()
# The cause of an Alert starts with this. The bot follows, unless the budget is for all bots.
BUDGET = "budget/"


def counted_tokens(usage: Usage) -> float:
    fresh = usage.input_tokens - usage.cached_tokens
    return fresh + usage.cached_tokens * CACHED_WEIGHT + usage.output_tokens


def used_today(row: Bot | HostRow, now: float) -> tuple[Usage, float]:
    return (row.usage, row.money) if day_of(now) <= row.day else (Usage(), 0)


def has_room(row: Bot | HostRow, budget: Budget | HostBudget, now: float, for_person: bool) -> bool:
    usage, money = used_today(row, now)
    share = 1 if for_person else 1 - RESERVE
    return (
        budget.tokens_per_day is None or counted_tokens(usage) < budget.tokens_per_day * share
    ) and (budget.money_per_day is None or money < budget.money_per_day * share)


def spent_budget(
    reader: Reader, home: Home, bot: str, now: float, for_person: bool
) -> Budget | HostBudget | None:
    """The budget that keeps the bot from a model call, if one does: its own, or the Host's."""
    own, shared = home.profile(bot).budget, home.settings.budget
    if not has_room(bot_row(reader, bot), own, now, for_person):
        return own
    if shared == NO_BUDGET or has_room(host_row(reader), shared, now, for_person):
        return None
    return shared


def may_spend(world: World, bot: str, for_person: bool) -> bool:
    return spent_budget(world, world.setup.home, bot, world.now, for_person) is None


def name_of(budget: Budget | HostBudget) -> str:
    return "today's budget" if isinstance(budget, Budget) else "today's budget for all bots"


def wait_for_budget(world: World, bot: str) -> float:
    """Raises the Alert that the budget is spent, and gives the time at which it renews."""
    budget, day = spent_budget(world, world.setup.home, bot, world.now, False), day_of(world.now)
    assert budget
    tokens, money = budget.tokens_per_day, budget.money_per_day
    day_and_budget = f"{day}/{tokens}/{money}"
    if bot_row(world, bot).told_spent != day_and_budget:
        world.emit(BudgetSpent(bot, day_and_budget))
    own = bot if isinstance(budget, Budget) else ""
    text = (
        f"{own or 'Every bot'} is held: {name_of(budget)} is spent.\n\n"
        "What is left of its last tenth is kept for answering people. Work goes on at 00:00 UTC,"
        f" or when you raise `budget` in {f'bots/{own}.yaml' if own else 'wakeful.yaml'} and run"
        " `wakeful reload`."
    )
    ensure_alert(world, BUDGET + own, text, bot)
    return (day + 1) * DAY_SECONDS
