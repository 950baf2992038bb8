"""How a bot stands, read from its rows."""

from typing import Literal

from msgspec import Struct

from ..budgets.rules import counted_tokens, name_of, spent_budget, used_today
from ..kernel.reader import Reader
from ..lifecycle.rows import host_row
from ..settings.home import Home
from ..turns.rows import Turn
from .rows import bot_row


class BotView(Struct, frozen=True):
    name: str
    state: Literal["idle", "running", "held", "paused"]
    reason: str | None
    turns: int
    running_assignments: int
    tokens_today: int
    tokens_per_day: int
    money_today: float
    money_per_day: float | None


def show_bot(reader: Reader, name: str, home: Home, live: list[Turn], now: float) -> BotView:
    """`live` are the live Turns of the bot and of its Assignments."""
    bot, budget = bot_row(reader, name), home.profile(name).budget
    usage, money = used_today(bot, now)
    stuck = [turn for turn in live if turn.hold == "provider"]
    state: Literal["idle", "running", "held", "paused"]
    if bot.paused or host_row(reader).paused:
        state, reason = "paused", f"{name if bot.paused else 'the Host'} is paused"
    elif spent := spent_budget(reader, home, name, now, for_person=False):
        whole = spent_budget(reader, home, name, now, for_person=True)
        state = "held"
        reason = f"{name_of(whole or spent)} is spent" + ("" if whole else ", but for people")
    elif stuck:
        state, reason = "held", reader.text(stuck[0].reason)
    else:
        state, reason = "running" if any(not turn.hold for turn in live) else "idle", None
    running = sum(1 for turn in live if turn.assignment and not turn.hold)
    tokens = round(counted_tokens(usage))
    return BotView(
        name=name,
        state=state,
        reason=reason,
        turns=bot.turns,
        running_assignments=running,
        tokens_today=tokens,
        tokens_per_day=budget.tokens_per_day,
        money_today=money,
        money_per_day=budget.money_per_day,
    )
