"""What a model was sent at each step of a Turn, made from the Facts as the Host made it."""

from collections.abc import Iterator

from msgspec import Struct, json

from ..core.kernel.reader import FORGOTTEN, Reader
from ..core.kernel.record import Record
from ..core.prompt import Entry, Prompt, ToolSchema, Usage
from ..core.transcripts.facts import AnswerRejected, Compacted, ModelAnswered, ModelCalled
from ..core.transcripts.rows import PROMPTS, transcript_index
from ..core.transcripts.transcript import Transcript
from ..core.turns.facts import TurnEnded, TurnFact
from ..core.turns.rows import Turn


class Sent(Struct, frozen=True):
    """With no `model` and `usage`, no answer is recorded, and it may never have been sent."""

    step: int
    model: str | None
    usage: Usage | None
    # The transcript was summarised just before this step.
    after_summary: bool
    system: str
    tools: tuple[ToolSchema, ...]
    entries: list[Entry]


def requests_of(reader: Reader, turn: Turn, only_step: int | None = None) -> Iterator[Sent]:
    step, after_summary, end = 1, False, 0
    for record in entries_of(reader, turn):
        fact = record.fact
        if isinstance(fact, ModelAnswered | AnswerRejected):
            if only_step in (None, step):
                yield _sent(reader, turn, step, record.seq, fact.prompt, fact, after_summary)
            step, after_summary = step + 1, False
        after_summary = after_summary or isinstance(fact, Compacted)
        end = record.seq if isinstance(fact, TurnEnded) else 0
    is_between_steps = turn.calls_done == turn.calls and not turn.closing
    if turn.state != "succeeded" and is_between_steps and only_step in (None, step):
        yield _sent(reader, turn, step, end, turn.prompt, None, after_summary)


def entries_of(reader: Reader, turn: Turn) -> Iterator[Record]:
    """The Turn's part of its transcript, in which Turns never overlap."""
    for record in map(reader.record, reader.walk(transcript_index(turn.transcript), turn.id)):
        if isinstance(record.fact, TurnFact):
            if record.fact.turn != turn.id:
                return
            yield record


def _sent(
    reader: Reader,
    turn: Turn,
    step: int,
    before: int,
    digest: str,
    call: ModelCalled | None,
    after_summary: bool,
) -> Sent:
    stored = reader.record(reader.need(PROMPTS, digest).seq)
    prompt = Prompt(FORGOTTEN) if stored.erased else json.decode(stored.text, type=Prompt)
    entries = Transcript.before(reader, turn.transcript, before).entries
    model, usage = (call.model, call.usage) if call else (None, None)
    return Sent(
        step=step,
        model=model,
        usage=usage,
        after_summary=after_summary,
        system=prompt.system,
        tools=prompt.tools,
        entries=entries,
    )
