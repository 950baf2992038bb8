"""A transcript's whole history, for people: nothing is left out by a compaction or a failure."""

from datetime import datetime
from functools import partial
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
    """Shows a record that a transcript's index lists, or gives None if it has nothing to show."""
    record = reader.record(seq)
    fact = record.fact
    turn = ids.public(ids.TURN, fact.turn) if isinstance(fact, TurnFact) else None
    view = partial(EntryView, seq=seq, at=moment(record.at), turn_id=turn)
    match fact:
        case TurnEnded():
            return view(role="system", text=f"The Turn {fact.state}: {reader.text(seq)}")
        case TranscriptReset():
            return view(role="system", text=f"Reset by {fact.by}.")
        case InputWithdrawn():
            return view(role="system", text="Later prompts leave out what was refused.")
        case Compacted():
            return view(role="summary", text=reader.text(seq))
    answer = answer_in(reader.record(fact.answer)) if isinstance(fact, ToolFinished) else None
    match entry := entry_in(reader, record, answer):
        case Input():
            return view(role="user", text=entry.text)
        case Answer():
            return view(role="assistant", text=entry.text, calls=entry.calls)
        case Result() if answer and isinstance(fact, ToolFinished):
            return view(
                role="tool",
                text=entry.text,
                call_id=entry.call_id,
                tool=answer.calls[fact.call].name,
            )
    return None
