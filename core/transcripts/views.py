"""A transcript's whole history, for people: nothing is left out by a compaction or a failure."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment
from ..prompt import Answer, Call, Input, Result
from ..turns.facts import TurnEnded, TurnFact
from .facts import Compacted, InputWithdrawn, ToolFinished, TranscriptReset
from .transcript import answer_in, entry_in


class EntryView(Struct, frozen=True):
    """`system` is the Host's own remark, which the model was not sent."""

    seq: int
    at: datetime
    turn_id: str | None
    role: Literal["user", "assistant", "tool", "summary", "system"]
    text: str
    calls: tuple[Call, ...] = ()
    call_id: str | None = None
    tool: str | None = None


def show_entry(reader: Reader, seq: int) -> EntryView | None:
    """Of a record that a transcript's index lists; None for one that has nothing to show."""
    record = reader.record(seq)
    fact = record.fact
    turn = ids.public(ids.TURN, fact.turn) if isinstance(fact, TurnFact) else None
    head = seq, moment(record.at), turn
    match fact:
        case TurnEnded():
            return EntryView(*head, "system", f"The Turn {fact.state}: {reader.text(seq)}")
        case TranscriptReset():
            return EntryView(*head, "system", f"Reset by {fact.by}.")
        case InputWithdrawn():
            return EntryView(
                *head,
                "system",
                "Later prompts leave out what was refused.",
            )
        case Compacted():
            return EntryView(*head, "summary", reader.text(seq))
    answer = answer_in(reader.record(fact.answer)) if isinstance(fact, ToolFinished) else None
    match entry := entry_in(reader, record, answer):
        case Input():
            return EntryView(*head, "user", entry.text)
        case Answer():
            return EntryView(*head, "assistant", entry.text, entry.calls)
        case Result() if answer and isinstance(fact, ToolFinished):
            return EntryView(
                *head, "tool", entry.text, (), entry.call_id, answer.calls[fact.call].name
            )
    return None
