"""A bot's timeline: Sources, the Turns that they woke, the Host's starts, and tokens by day."""

from datetime import datetime
from typing import get_args

from msgspec import Struct

from ...core.facts.host import HostStarted
from ...core.rows import Turn
from ...core.rules.budget import counted_tokens
from ...core.tables import DAYS, SOURCES, STARTS_INDEX, TURNS, bot_row, sources_index, turns_index
from ...core.view import Disk
from ...core.views import SourceView, TurnView, moment, show_source, show_turn
from ...core.words import DAY_SECONDS, SourceState, day_of
from .visit import Screen, Visit, page

SHOWN = 30
DAYS_SHOWN = 14
SOURCES_OF_A_TURN = 4


class Harvest(Struct, frozen=True):
    """A Turn, with the first of the Sources that woke it and of those that rode along."""

    turn: TurnView
    woke: list[SourceView]
    rode: list[SourceView]
    rode_count: int


class Moment(Struct, frozen=True):
    """With neither a Source nor a Turn, it is a start of the Host."""

    seq: int
    at: datetime
    source: SourceView | None = None
    harvest: Harvest | None = None
    after_crash: bool = False


class DayUse(Struct, frozen=True):
    day: datetime
    tokens: int


def harvest_of(view: Disk, turn: Turn, most: int) -> Harvest:
    def shown(ids: list[int]) -> list[SourceView]:
        return [show_source(view, view.need(SOURCES, id)) for id in ids[:most]]

    rode = sorted(set(turn.source_ids) - set(turn.woke_by))
    return Harvest(show_turn(view, turn), shown(list(turn.woke_by)), shown(rode), len(rode))


def _moment(view: Disk, seq: int) -> Moment:
    record = view.record(seq)
    at = moment(record.at)
    if isinstance(record.fact, HostStarted):
        return Moment(seq, at, after_crash=record.fact.after_crash)
    if turn := view.get(TURNS, seq):
        return Moment(seq, at, harvest=harvest_of(view, turn, SOURCES_OF_A_TURN))
    return Moment(seq, at, source=show_source(view, view.need(SOURCES, seq)))


def _days(view: Disk, bot: str, today: int) -> list[DayUse]:
    row, days = bot_row(view, bot), []
    for day in range(today - DAYS_SHOWN + 1, today + 1):
        used = row if day == row.day else view.get(DAYS, f"{bot}/{day}")
        tokens = round(counted_tokens(used.usage)) if used else 0
        days.append(DayUse(moment(day * DAY_SECONDS), tokens))
    return days


@page("/bots/{bot}/timeline")
def timeline(visit: Visit, bot: str) -> Screen:
    shown, sources = visit.bot(bot), [sources_index(bot, it) for it in get_args(SourceState)]
    only_turns = visit.query.get("only") == "turns"
    window = visit.window([turns_index(bot), STARTS_INDEX, *([] if only_turns else sources)], SHOWN)
    return Screen(
        "timeline.html",
        bot=shown,
        only_turns=only_turns,
        moments=[_moment(visit.view, seq) for seq in window.ids],
        older=window.older,
        days=_days(visit.view, bot, day_of(visit.site.cast.now())),
    )
