"""A bot's timeline: Sources, the Turns that they woke, the Host's starts, and tokens by day."""

from datetime import datetime
from typing import get_args

from msgspec import Struct

from ....core.bots.rows import bot_row
from ....core.budgets.rows import DAYS
from ....core.kernel.reader import Disk
from ....core.kernel.times import DAY_SECONDS, day_of, moment
from ....core.kernel.vocabulary import SourceState
from ....core.lifecycle.facts import HostStarted
from ....core.lifecycle.rows import STARTS_INDEX
from ....core.sources.tables import SOURCES, sources_index
from ....core.sources.views import SourceView, show_source
from ....core.turns.rows import Turn
from ....core.turns.tables import TURNS, assignment_turns_index, turns_index
from ....core.turns.views import TurnView, show_turn
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

SHOWN = 30
DAYS_SHOWN = 14
SOURCES_OF_A_TURN = 4


class TimelineTurn(Struct, frozen=True):
    """A Turn, with the first of the Sources that woke it and of those that rode along."""

    turn: TurnView
    woke: list[SourceView]
    rode: list[SourceView]
    rode_count: int


class TimelineEntry(Struct, frozen=True):
    """A Source or a Turn on the timeline. An entry with neither is a start of the Host."""

    seq: int
    at: datetime
    source: SourceView | None = None
    harvest: TimelineTurn | None = None
    after_crash: bool = False


class DayUse(Struct, frozen=True):
    day: datetime
    tokens: int


def harvest_of(reader: Disk, turn: Turn, most: int) -> TimelineTurn:
    def shown(ids: list[int]) -> list[SourceView]:
        return [show_source(reader, reader.need(SOURCES, id)) for id in ids[:most]]

    rode = sorted(set(turn.source_ids) - set(turn.woke_by))
    return TimelineTurn(show_turn(reader, turn), shown(list(turn.woke_by)), shown(rode), len(rode))


def _moment(reader: Disk, seq: int) -> TimelineEntry:
    record = reader.record(seq)
    at = moment(record.at)
    if isinstance(record.fact, HostStarted):
        return TimelineEntry(seq, at, after_crash=record.fact.after_crash)
    if turn := reader.get(TURNS, seq):
        return TimelineEntry(seq, at, harvest=harvest_of(reader, turn, SOURCES_OF_A_TURN))
    return TimelineEntry(seq, at, source=show_source(reader, reader.need(SOURCES, seq)))


def _days(reader: Disk, bot: str, today: int) -> list[DayUse]:
    row, days = bot_row(reader, bot), []
    for day in range(today - DAYS_SHOWN + 1, today + 1):
        used = row if day == row.day else reader.get(DAYS, f"{bot}/{day}")
        tokens = used.usage.input_tokens + used.usage.output_tokens if used else 0
        days.append(DayUse(moment(day * DAY_SECONDS), tokens))
    return days


@PAGES.at("/bots/{bot}/timeline")
def timeline(context: PageContext, bot: str) -> Screen:
    shown, sources = context.bot(bot), [sources_index(bot, it) for it in get_args(SourceState)]
    only_turns = context.query.get("only") == "turns"
    window = context.window(
        [
            turns_index(bot),
            assignment_turns_index(bot),
            STARTS_INDEX,
            *([] if only_turns else sources),
        ],
        SHOWN,
    )
    return Screen(
        "timeline.html",
        bot=shown,
        only_turns=only_turns,
        moments=[_moment(context.reader, seq) for seq in window.ids],
        older=window.older,
        days=_days(context.reader, bot, day_of(context.site.actors.now())),
    )
