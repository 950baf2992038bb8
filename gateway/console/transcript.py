"""A stretch of a transcript, and the answer that is being written at its end."""

from msgspec import Struct

from ...core.history import EntryView, show_entry
from ...core.rows import Turn
from ...core.tables import SOURCES, TURNS
from ...core.views import SourceView, TurnView, show_source, show_turn
from .visit import Visit

SHOWN = 40
LEAD_IN = 12


class Step(Struct, frozen=True):
    """An entry, or a Report or Notice at its place. `opens` is the Turn that it is the first of."""

    opens: TurnView | None
    entry: EntryView | None
    source: SourceView | None


class Steps(Struct, frozen=True):
    items: list[Step]
    # The cursors of the stretches on either side, or 0.
    older: int
    newer: int


class Live(Struct, frozen=True):
    turn: TurnView
    text: str
    trouble: str


def steps_of(visit: Visit, indexes: list[str], at: int) -> Steps:
    """The end, or the stretch around the Fact `at`, or the one that a cursor names."""
    view, after = visit.view, visit.cursor("after")
    if after:
        seqs = view.scan_all(indexes, after, SHOWN)
    elif at and not visit.cursor("before"):
        lead_in = view.scan_all(indexes, at, LEAD_IN, newest_first=True)
        seqs = lead_in[::-1] + view.scan_all(indexes, at - 1, SHOWN - LEAD_IN)
    else:
        seqs = visit.window(indexes, SHOWN).ids[::-1]
    items, last_turn = [], None
    for seq in seqs:
        if source := view.get(SOURCES, seq):
            items.append(Step(None, None, show_source(view, source)))
        elif entry := show_entry(view, seq):
            opened = entry.turn_id if entry.turn_id != last_turn else None
            turn = show_turn(view, view.find(TURNS, opened)) if opened else None
            items.append(Step(turn, entry, None))
            last_turn = entry.turn_id
    older = seqs[0] if seqs and view.scan_all(indexes, seqs[0], 1, newest_first=True) else 0
    newer = seqs[-1] if seqs and view.scan_all(indexes, seqs[-1], 1) else 0
    return Steps(items, older, newer)


def live_of(visit: Visit, turn: Turn) -> Live:
    writing = visit.drafts.of(turn)
    return Live(show_turn(visit.view, turn), writing.text, writing.trouble)


def writing_in(visit: Visit, transcript: str) -> list[Live]:
    return [live_of(visit, it) for it in visit.live_turns if it.transcript == transcript]
