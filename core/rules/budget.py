"""Rule 24: the daily budget, which the journal keeps count of."""

from ..facts.host import BudgetSpent
from ..prompt import Usage
from ..rows import Bot
from ..settings import Budget
from ..tables import bot_row
from ..words import DAY_SECONDS, DM, day_of
from ..world import World
from .messages import announce

CACHED_WEIGHT = 0.1
RESERVE = 0.1


def counted_tokens(usage: Usage) -> float:
    fresh = usage.input_tokens - usage.cached_tokens
    return fresh + usage.cached_tokens * CACHED_WEIGHT + usage.output_tokens


def used_today(bot: Bot, now: float) -> tuple[Usage, float]:
    return (bot.usage, bot.money) if day_of(now) <= bot.day else (Usage(), 0)


def has_room(bot: Bot, budget: Budget, now: float, for_person: bool) -> bool:
    usage, money = used_today(bot, now)
    share = 1 if for_person else 1 - RESERVE
    return counted_tokens(usage) < budget.tokens_per_day * share and (
        budget.money_per_day is None or money < budget.money_per_day * share
    )


def may_spend(world: World, bot: str, for_person: bool) -> bool:
    return has_room(bot_row(world, bot), world.profile(bot).budget, world.now, for_person)


def wait_for_budget(world: World, bot: str) -> float:
    """Say once that the budget is spent, and give the time at which it renews."""
    budget, day = world.profile(bot).budget, day_of(world.now)
    day_and_budget = f"{day}/{budget.tokens_per_day}/{budget.money_per_day}"
    if bot_row(world, bot).told_spent != day_and_budget:
        world.emit(BudgetSpent(bot, day_and_budget))
        money = "" if budget.money_per_day is None else f", {budget.money_per_day:g} in money"
        text = (
            f"{bot} is held: today's budget ({budget.tokens_per_day:,} tokens{money}) is spent,"
            " but for what is left of the tenth that is kept for answering people. Work goes on"
            f" at 00:00 UTC, or when you raise `budget` in bots/{bot}.yaml and run"
            " `wakeful reload`."
        )
        announce(world, bot, DM, text)
    return (day + 1) * DAY_SECONDS
