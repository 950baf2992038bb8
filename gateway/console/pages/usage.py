"""Usage: what `wakeful usage` adds up, as charts that narrow down to the Turns."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import UTC, date, datetime, time, timedelta
from heapq import nlargest
from typing import TypeVar

from msgspec import Struct

from ....core.errors import Refusal
from ....core.kernel import ids
from ....core.kernel.times import moment
from ....core.turns.tables import TURNS
from ....core.turns.views import show_turn
from ....inspector.usage import Spent, charges
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()
K = TypeVar("K", bound=Hashable)

DEFAULT_DAYS = 7
MAX_DAYS = 366
# A longer period has a bar for each week.
MAX_DAY_BARS = 62
BARS = 12
TURNS_SHOWN = 20


class Period(Struct, frozen=True):
    """UTC days, both included."""

    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def split(self, days: int) -> list["Period"]:
        starts = (self.first + timedelta(it) for it in range(0, self.days, days))
        return [Period(it, min(it + timedelta(days - 1), self.last)) for it in starts]


def _tokens(spent: Spent) -> float:
    return spent.input_tokens + spent.cached_tokens + spent.output_tokens


def _money(spent: Spent) -> float:
    return spent.money


def _day(context: PageContext, name: str) -> date | None:
    try:
        day = date.fromisoformat(context.query[name]) if context.query.get(name) else None
        if day is None or 1970 < day.year < 9999:
            return day
    except ValueError:
        pass
    raise Refusal("invalid", f"In this address, `{name}` must be a day, such as 2030-01-31.")


def _period(context: PageContext) -> Period:
    last = _day(context, "to") or moment(context.site.actors.now()).date()
    days = min(context.cursor("days") or DEFAULT_DAYS, MAX_DAYS)
    first, last = sorted((_day(context, "from") or last - timedelta(days - 1), last))
    if (last - first).days >= MAX_DAYS:
        raise Refusal("invalid", f"Choose a period of at most {MAX_DAYS} days.")
    return Period(first, last)


def _midnight(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def _most(groups: dict[K, Spent], size: Callable[[Spent], float], n: int) -> list[tuple[K, float]]:
    return nlargest(n, ((key, size(it)) for key, it in groups.items()), key=lambda it: it[1])


class _Sums:
    def __init__(self, context: PageContext, period: Period, bar_days: int) -> None:
        self.total = Spent()
        self.bars = defaultdict[int, Spent](Spent)
        self.bots = defaultdict[str, Spent](Spent)
        self.rules = defaultdict[tuple[str, str], Spent](Spent)
        self.assignments = defaultdict[int, Spent](Spent)
        self.turns = defaultdict[int, Spent](Spent)
        query = context.query
        rule, named = query.get("rule", ""), query.get("assignment", "")
        assignment = ids.parse(ids.ASSIGNMENT, named) if named else 0
        since, until = _midnight(period.first), _midnight(period.last + timedelta(1))
        for it in charges(context.reader, since, until, bot=query.get("bot", "")):
            if rule in ("", it.rule) and assignment in (0, it.assignment):
                bar = (it.day - period.first).days // bar_days
                groups = self.bars[bar], self.bots[it.bot], self.rules[it.bot, it.rule]
                own = self.assignments[it.assignment], self.turns[it.turn]
                for spent in self.total, *groups, *own:
                    spent.add(it.call)
        self.assignments.pop(0, None)
        self.turns.pop(0, None)


@PAGES.at("/usage")
def usage(context: PageContext) -> Screen:
    reader, period = context.reader, _period(context)
    bar_days = 1 if period.days <= MAX_DAY_BARS else 7
    sums, in_money = _Sums(context, period, bar_days), context.query.get("in") == "money"
    size, start = _money if in_money else _tokens, context.cursor("rank")
    turns = _most(sums.turns, size, start + TURNS_SHOWN)[start:]
    rows = [reader.need(TURNS, id) for id, _ in turns]
    return Screen(
        "usage.html",
        period=period,
        in_money=in_money,
        total=sums.total,
        bar_days=bar_days,
        days=[(it, size(sums.bars[n])) for n, it in enumerate(period.split(bar_days))],
        sums=sums,
        bots=_most(sums.bots, size, BARS),
        rules=_most(sums.rules, size, BARS),
        assignments=[
            (ids.public(ids.ASSIGNMENT, id), reader.text(id), amount)
            for id, amount in _most(sums.assignments, size, BARS)
        ],
        turns=[(show_turn(reader, it), sums.turns[it.id]) for it in rows],
        cheaper=start + TURNS_SHOWN if len(sums.turns) > start + TURNS_SHOWN else 0,
        now=moment(context.site.actors.now()),
    )
