"""A transcript, as its Facts give it. Rule 7: but for cuts and failures, it only grows."""

from collections.abc import Iterable
from itertools import takewhile

from msgspec import Struct, json

from .facts.steps import (
    Compacted,
    HarvestShown,
    ModelAnswered,
    NotesShown,
    Reminded,
    RequestsShown,
    TextErased,
    ToolFinished,
    TranscriptReset,
)
from .facts.turns import TurnEnded
from .prompt import IMAGE_TOKENS, Answer, Entry, Input, Memo, Result, tokens_in
from .record import Record
from .tables import cuts_index, transcript_index
from .view import FORGOTTEN, View
from .wording import harvest_input

SUMMARY_HEAD = (
    "A summary of this transcript so far. It includes what you have already done about any"
    " request that is repeated after it.\n\n"
)
_REWRITES = Compacted | TranscriptReset | TextErased
_decode_answer = json.Decoder(Answer).decode


class Item(Struct, frozen=True, gc=False):
    record: Record
    entry: Entry
    tokens: int


def answer_in(record: Record) -> Answer:
    return Answer(FORGOTTEN) if record.erased else _decode_answer(record.text)


def entry_in(view: View, record: Record, answer: Answer | None) -> Entry | None:
    """What a record adds to a transcript. `answer` is the last one before it."""
    fact, text = record.fact, FORGOTTEN if record.erased else record.text
    match fact:
        case ModelAnswered():
            return answer_in(record) if fact.calls or fact.has_text else None
        case ToolFinished() if answer and answer.calls:
            return Result(
                answer.calls[fact.call].id, '{"forgotten":true}' if record.erased else text
            )
        case ToolFinished(call=0):
            # Its call was forgotten. Providers refuse a transcript that ends with an answer.
            return Input(FORGOTTEN)
        case HarvestShown():
            return harvest_input(view, fact)
        case RequestsShown():
            return Input("\n\n".join(map(view.text, fact.requests)))
        case Reminded() | NotesShown():
            return Input(text)
        case Compacted():
            return Input(SUMMARY_HEAD + text)
    return None


class Transcript:
    def __init__(self, name: str) -> None:
        self.name = name
        self._clear()

    def _clear(self) -> None:
        self.items: list[Item] = []
        self.entries: list[Entry] = []
        self.memo = Memo()
        # The last record that it has taken in.
        self.seq = 0
        self._answer: Answer | None = None
        # The input that the provider last counted, and how many items that was.
        self._counted = 0, 0

    @classmethod
    def before(cls, view: View, name: str, seq: int) -> "Transcript":
        """As it was just before that Fact."""
        transcript = cls(name)
        transcript._load(view, seq)
        return transcript

    def catch_up(self, view: View) -> None:
        if not (self.seq and self.follow(view)):
            self._load(view, 0)

    def follow(self, view: View) -> bool:
        """Add what is new. False, with nothing added, if what it already has must change."""
        new = [view.record(seq) for seq in view.walk(transcript_index(self.name), self.seq)]
        if any(isinstance(record.fact, _REWRITES) for record in new):
            return False
        self._add(view, new)
        return True

    def _load(self, view: View, before: int) -> None:
        self._clear()
        for cut in map(view.record, view.scan(cuts_index(self.name), before, 1, newest_first=True)):
            kept = cut.fact.kept if isinstance(cut.fact, Compacted) else ()
            self._add(view, [cut, *map(view.record, kept)])
            self.seq, self._counted = cut.seq, (0, 0)
            self._drop_opaque()
        later = view.walk(transcript_index(self.name), self.seq)
        self._add(view, map(view.record, takewhile(lambda seq: not before or seq < before, later)))

    def _add(self, view: View, records: Iterable[Record]) -> None:
        for record in records:
            self.seq, fact = record.seq, record.fact
            if isinstance(fact, TurnEnded):
                self._drop_unanswered(fact.turn)
            elif isinstance(fact, TextErased):
                self._drop_opaque()
            entry = entry_in(view, record, self._answer)
            if entry is None:
                continue
            if isinstance(entry, Input):
                tokens = tokens_in(len(entry.text.encode())) + IMAGE_TOKENS * len(entry.images)
            else:
                tokens = tokens_in(len(record.text.encode()))
            if isinstance(entry, Answer):
                assert isinstance(fact, ModelAnswered)
                self._answer, self._counted = entry, (fact.usage.input_tokens, len(self.items))
            self.items.append(Item(record, entry, tokens))
            self.entries.append(entry)

    def _drop_opaque(self) -> None:
        """Providers sign a model's reasoning for the history before it, and that has changed."""
        self.entries = [
            Answer(it.text, it.calls) if isinstance(it, Answer) else it for it in self.entries
        ]

    def _drop_unanswered(self, turn: int) -> None:
        """Rule 11. An Assignment keeps its requests, since nothing would show them again."""
        while self.items and isinstance(
            fact := self.items[-1].record.fact, HarvestShown | NotesShown
        ):
            if fact.turn != turn:
                return
            self.items.pop()
            self.entries.pop()

    def tokens(self, prompt_bytes: int) -> int:
        """The size of the next request: what the provider counted, and an estimate of the rest."""
        counted, items = self._counted
        if not counted:
            counted, items = tokens_in(prompt_bytes), 0
        return counted + sum(item.tokens for item in self.items[items:])

    def is_fresh(self) -> bool:
        """Nothing has been answered, and no notes shown, since it began or was last cut."""
        if not self.items:
            return True
        start = self.items[0].record.seq
        for item in reversed(self.items):
            if item.record.seq > start and isinstance(item.record.fact, ModelAnswered | NotesShown):
                return False
        return not isinstance(self.items[0].record.fact, NotesShown)
