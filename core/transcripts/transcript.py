"""A transcript, made from its Facts. It only grows, but for cuts and failures (rule 7)."""

from collections.abc import Iterable
from itertools import takewhile

from msgspec import Struct, json

from ..erasure.facts import TextErased
from ..errors import Damage
from ..kernel.reader import FORGOTTEN, Reader
from ..kernel.record import Record
from ..prompt import IMAGE_TOKENS, Answer, Entry, Image, Input, Memo, Result, tokens_in
from ..sources.files import read_base64, read_label
from ..turns.facts import TurnEnded, TurnFact
from ..turns.rows import Turn
from .facts import (
    AnswerRejected,
    Compacted,
    HarvestShown,
    HistorySetAside,
    InputWithdrawn,
    MessagesShown,
    ModelAnswered,
    NotesShown,
    Reminded,
    RequestsShown,
    SummaryFailed,
    ToolFinished,
    TranscriptReset,
)
from .harvest_text import harvest_input, messages_input, requests_input
from .rows import cuts_index, transcript_index

SUMMARY_HEAD = (
    "A summary of this transcript so far. It includes what you have already done about any"
    " request that is repeated after it.\n\n"
)
SET_ASIDE = "Earlier messages are left out, because the model's server would not take them."
WITHDRAWN = "left out, because the model refused to read it"
STOPPED = "[A person stopped your work on the above. Do not take it up again unless you are asked.]"
_REWRITES = frozenset({Compacted, HistorySetAside, TranscriptReset, TextErased})
# The Facts that most of a transcript is made of. They only add to it.
_ORDINARY = frozenset({HarvestShown, RequestsShown, ToolFinished})
_decode_answer = json.Decoder(Answer).decode


class Item(Struct, frozen=True, gc=False):
    record: Record
    entry: Entry
    tokens: int


def answer_in(record: Record) -> Answer:
    return Answer(FORGOTTEN) if record.erased else _decode_answer(record.text)


def entry_in(reader: Reader, record: Record, answer: Answer | None) -> Entry | None:
    """What a record adds to a transcript. `answer` is the last one before it."""
    fact, text = record.fact, FORGOTTEN if record.erased else record.text
    match fact:
        case HarvestShown():
            return harvest_input(reader, fact, record.at)
        case ModelAnswered():
            return answer_in(record) if fact.calls or fact.has_text else None
        case ToolFinished() if answer and answer.calls:
            if record.erased:
                return Result(answer.calls[fact.call].id, '{"forgotten":true}')
            images = _images(reader, fact.files) if fact.files else ()
            return Result(answer.calls[fact.call].id, text, images)
        case ToolFinished(call=0):
            # Its call was forgotten. Providers refuse a transcript that ends with an answer.
            return Input(FORGOTTEN)
        case RequestsShown():
            return requests_input(reader, fact, record.at)
        case MessagesShown():
            return messages_input(reader, fact)
        case TurnEnded(settled=True):
            return Input(STOPPED)
        case Reminded() | NotesShown() | AnswerRejected():
            return Input(text)
        case Compacted():
            return Input(SUMMARY_HEAD + text)
        case HistorySetAside():
            return Input(SET_ASIDE)
    return None


def _images(reader: Reader, files: tuple[int, ...]) -> tuple[Image, ...]:
    labels = ((seq, read_label(reader, seq)) for seq in files)
    return tuple(
        Image(it.media_type, read_base64(reader, seq)) for seq, it in labels if it.is_image
    )


def kept_by(cut: Record) -> tuple[int, ...]:
    """The earlier records that a transcript still has after a cut."""
    return cut.fact.kept if isinstance(cut.fact, Compacted | HistorySetAside) else ()


def _follows_a_failure(reader: Reader, cut: Record, name: str) -> bool:
    """Whether a summary came between a failed Turn and the next answer. It may not have helped."""
    if not isinstance(cut.fact, Compacted):
        return False
    for record in map(
        reader.record, reader.walk(transcript_index(name), cut.seq, newest_first=True)
    ):
        if isinstance(record.fact, TurnEnded) and record.fact.state == "failed":
            return True
        if isinstance(record.fact, ModelAnswered | AnswerRejected | TranscriptReset):
            break
    return False


class Transcript:
    def __init__(self, name: str) -> None:
        self.name, self._index = name, transcript_index(name)
        self._clear()

    def _clear(self) -> None:
        self.items: list[Item] = []
        # Requests share this list, so it is replaced for any change but an append.
        self.entries: list[Entry] = []
        self.memo = Memo()
        # The last record that it has taken in.
        self.seq = 0
        self._answer: Answer | None = None
        # The input that the provider last counted, and how many items that was.
        self._counted = 0, 0
        # A Turn has failed, and the model has not answered since.
        self.is_stuck = False
        # The Turn of each summary that failed, and each `InputWithdrawn`, since the last cut.
        self.failed_summaries: tuple[int, ...] = ()
        self.withdrawals: tuple[int, ...] = ()
        # Those that take effect when the next Turn begins.
        self._withdrawing: tuple[InputWithdrawn, ...] = ()

    @classmethod
    def before(cls, reader: Reader, name: str, seq: int) -> "Transcript":
        """As it was just before that Fact."""
        transcript = cls(name)
        transcript._load(reader, seq)
        return transcript

    def catch_up(self, reader: Reader) -> None:
        if not (self.seq and self.follow(reader)):
            self._load(reader, 0)

    def follow(self, reader: Reader) -> bool:
        """Add what is new. False, with nothing added, if what it already has must change."""
        if not (seqs := reader.listed(self._index, self.seq)):
            return True
        new = list(map(reader.record, seqs))
        for record in new:
            if type(record.fact) in _REWRITES:
                return False
        self._add(reader, new)
        return True

    def _load(self, reader: Reader, before: int) -> None:
        self._clear()
        for cut in map(
            reader.record, reader.scan(cuts_index(self.name), before, 1, newest_first=True)
        ):
            self._add(reader, [cut, *map(reader.record, kept_by(cut))])
            self.is_stuck = _follows_a_failure(reader, cut, self.name)
            self.seq, self._counted = cut.seq, (0, 0)
            self._drop_opaque()
        later = reader.walk(self._index, self.seq)
        wanted = takewhile(lambda seq: seq < before, later) if before else later
        self._add(reader, map(reader.record, wanted))

    def _add(self, reader: Reader, records: Iterable[Record]) -> None:
        for record in records:
            self.seq, fact = record.seq, record.fact
            if self._withdrawing and isinstance(fact, TurnFact):
                self._withdraw_before(fact.turn)
            if type(fact) not in _ORDINARY:
                self._note(record)
            try:
                entry = entry_in(reader, record, self._answer)
            except Damage:
                # Otherwise the next use would go on from here, and skip the record.
                self._clear()
                raise
            if entry is None:
                continue
            if isinstance(entry, Answer):
                assert isinstance(fact, ModelAnswered)
                self._answer, self._counted = entry, (fact.usage.input_tokens, len(self.items))
                tokens = tokens_in(len(record.text.encode()))
            else:
                tokens = tokens_in(len(entry.text.encode())) + IMAGE_TOKENS * len(entry.images)
            self.items.append(Item(record, entry, tokens))
            self.entries.append(entry)

    def _note(self, record: Record) -> None:
        """What a record does to the transcript, besides adding to it."""
        match fact := record.fact:
            case ModelAnswered() | AnswerRejected():
                self.is_stuck = False
            case TurnEnded(settled=False):
                self._drop_unanswered(fact.turn)
                self.is_stuck = self.is_stuck or fact.state == "failed"
            case SummaryFailed():
                self.failed_summaries += (fact.turn,)
            case InputWithdrawn():
                self.withdrawals += (record.seq,)
                self._withdrawing += (fact,)
            case TextErased():
                self._drop_opaque()

    def _drop_opaque(self) -> None:
        """Providers sign a model's reasoning for the history before it, and that has changed."""
        self.entries = [
            Answer(it.text, it.calls) if isinstance(it, Answer) else it for it in self.entries
        ]

    def _drop_unanswered(self, turn: int) -> None:
        """Drops the input that a failed Turn left unanswered (rule 11, model failures).

        An Assignment keeps its requests, since nothing would show them again.
        """
        while self.items and isinstance(
            fact := self.items[-1].record.fact, HarvestShown | NotesShown | AnswerRejected
        ):
            if fact.turn != turn:
                return
            self.items.pop()
            self.entries = self.entries[:-1]

    def has_withdrawn(self, turn: Turn) -> bool:
        return any(it.turn == turn.id for it in self._withdrawing)

    def _withdraw_before(self, turn: int) -> None:
        seqs = {seq for it in self._withdrawing if it.turn < turn for seq in it.seqs}
        self._withdrawing = tuple(it for it in self._withdrawing if it.turn >= turn)
        if seqs:
            self._drop_opaque()
        for index, item in enumerate(self.items):
            if item.record.seq in seqs:
                entry: Entry = Input(f"[Some input is {WITHDRAWN}.]")
                if isinstance(item.entry, Result):
                    entry = Result(item.entry.call_id, f'{{"error":"the result is {WITHDRAWN}"}}')
                self.items[index] = Item(item.record, entry, tokens_in(len(entry.text)))
                self.entries[index] = entry

    def unanswered(self) -> tuple[int, ...]:
        """The harvests, requests and results that have come since the last answer."""
        since = takewhile(lambda it: not isinstance(it.entry, Answer), reversed(self.items))
        kinds = HarvestShown | MessagesShown | RequestsShown | ToolFinished
        return tuple(it.record.seq for it in since if isinstance(it.record.fact, kinds))

    def open_input(self, turn: Turn) -> list[Item]:
        """The harvests or requests of this Turn, after an Assignment's instructions."""
        kinds = HarvestShown, RequestsShown
        inputs = [it for it in self.items if type(it.record.fact) in kinds]
        return [
            item
            for place, item in enumerate(inputs)
            if item.record.cause == turn.id or (turn.assignment and not place)
        ]

    def tokens(self, prompt_bytes: int) -> int:
        """The size of the next request: what the provider counted, and an estimate of the rest."""
        counted, items = self._counted
        if not counted:
            counted, items = tokens_in(prompt_bytes), 0
        for item in self.items[items:]:
            counted += item.tokens
        return counted

    def is_fresh(self) -> bool:
        """Nothing has been answered, and no notes shown, since it began or was last cut."""
        if not self.items:
            return True
        start = self.items[0].record.seq
        for item in reversed(self.items):
            if item.record.seq > start and type(item.record.fact) in (ModelAnswered, NotesShown):
                return False
        return not isinstance(self.items[0].record.fact, NotesShown)
