"""A stretch of a transcript, and the answer that is being written at its end."""

from msgspec import Struct

from ....core.sources.tables import SOURCES
from ....core.sources.views import SourceView, show_source
from ....core.transcripts.views import EntryView, show_entry
from ....core.turns.rows import Turn
from ....core.turns.tables import TURNS
from ....core.turns.views import TurnView, show_turn
from ..page_context import PageContext

SHOWN = 40
LEAD_IN = 12


class TranscriptStep(Struct, frozen=True):
    """An entry, or a Report or Notice at its place. `opens` is the Turn that it is the first of."""

    opens: TurnView | None
    entry: EntryView | None
    source: SourceView | None


class Steps(Struct, frozen=True):
    items: list[TranscriptStep]
    # The cursors of the stretches on either side, or 0.
    older: int
    newer: int


class Live(Struct, frozen=True):
    turn: TurnView
    text: str
    trouble: str


def steps_of(context: PageContext, indexes: list[str], at: int) -> Steps:
    """The end, or the stretch around the Fact `at`, or the one that a cursor names."""
    reader, after = context.reader, context.cursor("after")
    if after:
        seqs = reader.scan_all(indexes, after, SHOWN)
    elif at and not context.cursor("before"):
        lead_in = reader.scan_all(indexes, at, LEAD_IN, newest_first=True)
        seqs = lead_in[::-1] + reader.scan_all(indexes, at - 1, SHOWN - LEAD_IN)
    else:
        seqs = context.window(indexes, SHOWN).ids[::-1]
    items, last_turn = [], None
    for seq in seqs:
        if source := reader.get(SOURCES, seq):
            items.append(TranscriptStep(None, None, show_source(reader, source)))
        elif entry := show_entry(reader, seq):
            opened = entry.turn_id if entry.turn_id != last_turn else None
            turn = show_turn(reader, reader.find(TURNS, opened)) if opened else None
            items.append(TranscriptStep(turn, entry, None))
            last_turn = entry.turn_id
    older = seqs[0] if seqs and reader.scan_all(indexes, seqs[0], 1, newest_first=True) else 0
    newer = seqs[-1] if seqs and reader.scan_all(indexes, seqs[-1], 1) else 0
    return Steps(items, older, newer)


def live_of(context: PageContext, turn: Turn) -> Live:
    writing = context.drafts.of(turn)
    return Live(show_turn(context.reader, turn), writing.text, writing.trouble)


def writing_in(context: PageContext, transcript: str) -> list[Live]:
    return [live_of(context, it) for it in context.live_turns if it.transcript == transcript]
