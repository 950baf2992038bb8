"""Erasing the text of a Source or of a Conversation, with its copies."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import Struct, json

from ..assignments.facts import RequestSent
from ..assignments.rows import ASSIGNMENTS, assignments_index
from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.idempotency import ANSWERS_INDEX
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.record import Effect, Record, text_index
from ..kernel.world import World
from ..sources.facts import SourceAdmitted, SourcesDismissed
from ..sources.files import file_records
from ..sources.tables import SOURCES, originals_index
from ..transcripts.facts import AnswerRejected, Compacted, ToolFinished, TranscriptReset
from ..turns import stopping
from ..turns.effects import Cancel
from ..turns.facts import TurnFact
from ..turns.rows import Turn, transcript_of
from ..turns.tables import TURNS
from .facts import TextErased

# A shorter text turns up by chance, so finding it shows no copy.
SHORTEST_QUOTE = 8
# The tools whose results hold Sources' text, each beside its id.
READERS = ("read_inbox", "read_attachment", "search_conversation")
NOTE = (
    "The text is gone from the journal's records. The Host removes its old bytes within a day,"
    " or `wakeful journal compact` does so now. Backups outside the home or made by hand, the"
    " bot's notes in memory/ and files in its workspace are not touched."
)
_PUBLIC_ID = re.compile(r"\b[a-z]+_(\d{6,18})\b")


class Erased(Effect, frozen=True):
    """Files that hold copies of erased text can go now."""


class Forgotten(Struct, frozen=True):
    erased: int
    note: str


def _has_text(record: Record) -> bool:
    """A damaged text cannot be read, but most of its bytes are there, and so are its copies."""
    return bool(record.text) or record.lost


def _is_forgotten(record: Record) -> bool:
    return record.erased and not record.lost


def erase(world: World, records: Iterable[Record], transcripts: Collection[str], by: str) -> int:
    """Erase these with their files. A Source among them that is not yet handled is dismissed."""
    seqs, sources = set[int](), []
    for record in records:
        if _has_text(record):
            seqs.add(record.seq)
        if isinstance(
            record.fact, SourceAdmitted | MessageSent | ToolFinished
        ) and not _is_forgotten(record):
            seqs.update(*map(file_records, record.fact.files))
            source = world.get(SOURCES, record.seq)
            if source and source.state in ("pending", "needs_repair"):
                sources.append(source.id)
    if sources:
        world.emit(SourcesDismissed(tuple(sorted(set(sources))), by))
    if seqs:
        seqs.update(_answers_about(world, seqs))
        world.emit(TextErased(tuple(sorted(seqs)), tuple(sorted(transcripts)), by))
        world.do(Erased())
        for turn in world.live(TURNS):
            # A Turn that waits for the approval of a forgotten call must not wait on.
            world.touch(TURNS, turn.id)
            # A summary or an answer that is under way could bring the text back.
            if (
                turn.transcript in transcripts
                and turn.id in world.flights
                and not turn.call_started
            ):
                world.do(Cancel(turn, world.flights.pop(turn.id)))
    return len(seqs)


def shown_in(reader: Reader, record: Record) -> Turn | None:
    """The last Turn whose transcript took in the record's text."""
    match fact := record.fact:
        case TurnFact() if _has_text(record):
            return reader.need(TURNS, fact.turn)
        case SourceAdmitted() if not _is_forgotten(record):
            return reader.get(TURNS, reader.need(SOURCES, record.seq).turn)
        case RequestSent() if _has_text(record):
            return reader.get(TURNS, reader.need(ASSIGNMENTS, fact.assignment).last_turn)
    return None


def _answers_about(reader: Reader, seqs: set[int]) -> list[int]:
    """The answers, kept under idempotency keys, that show any of these."""
    return [
        seq
        for seq in reader.walk(ANSWERS_INDEX, min(seqs))
        if not seqs.isdisjoint(map(int, _PUBLIC_ID.findall(reader.record(seq).text)))
    ]


def _transcripts(reader: Reader, bot: str, conversation: str) -> list[str]:
    assignments = reader.walk(assignments_index(bot, conversation))
    return [transcript_of(bot, conversation, id) for id in (0, *assignments)]


def _records(world: World, bot: str, conversation: str, after: int) -> Iterator[Record]:
    """All that the bot, its Assignments and the Host wrote in a Conversation."""
    seqs = set(world.walk(text_index(bot, conversation), after))
    for find in world.registry.other_texts:
        seqs.update(seq for seq in find(world, bot, conversation) if seq > after)
    return map(world.record, sorted(seqs))


class ForgetSource(Operation, frozen=True):
    """Erase a Source's text, and the copies of it."""

    id: str

    def carry_out(self, world: World) -> Forgotten:
        source = world.find(SOURCES, self.id)
        bot, conversation, origin = source.origin.bot, source.conversation, source.origin
        own = world.record(source.id)
        found, is_copy = [own], _copy_test(own)
        # A Report begins as the arguments of a call, and a Notice as the end of its Turn.
        since = origin.turn if origin.assignment else source.id
        changed = {turn.transcript} if (turn := shown_in(world, own)) else set()
        for record in _records(world, bot, conversation, since) if _has_text(own) else ():
            fact = record.fact
            if isinstance(fact, SourceAdmitted) and not fact.origin.assignment:
                continue
            copies = is_copy(record)
            # A summary, or a correction that quotes an answer, may hold a part of the text.
            is_derived = isinstance(fact, Compacted | AnswerRejected)
            turn = shown_in(world, record) if copies or is_derived else None
            if copies or (turn and turn.transcript in changed):
                found.append(record)
                changed |= {turn.transcript} if turn else set()
        return Forgotten(erase(world, found, changed, self.by.name), NOTE)


def _copy_test(source: Record) -> Callable[[Record], bool]:
    id, text = ids.public(ids.SOURCE, source.seq), source.text.strip()
    # As it stands in a result, and in the arguments of a call within an answer.
    once = json.encode(text).decode()[1:-1]
    quotes = {text, once, json.encode(once).decode()[1:-1]} if len(text) >= SHORTEST_QUOTE else ()

    def is_copy(record: Record) -> bool:
        fact = record.fact
        if isinstance(fact, ToolFinished) and fact.tool in READERS and id in record.text:
            return True
        return any(quote in record.text for quote in quotes)

    return is_copy


class ForgetConversation(Operation, frozen=True):
    """Erase the text of a Conversation and of its Assignments.

    Its work is stopped first, since that would write the text again.
    """

    bot: str
    conversation: str

    def carry_out(self, world: World) -> Forgotten:
        here = self.bot, self.conversation
        for turn in world.live(TURNS):
            if (turn.bot, turn.conversation) == here:
                stopping.stop_turn(world, turn, self.by.name)
        found = list(_records(world, *here, after=0))
        found += map(world.record, world.walk(originals_index(*here)))
        if not found:
            raise Refusal("not_found", f"{self.bot} has no Conversation {self.conversation!r}")
        erased = erase(world, found, _transcripts(world, *here), self.by.name)
        world.emit(TranscriptReset(transcript_of(*here), self.by.name))
        return Forgotten(erased, NOTE)
