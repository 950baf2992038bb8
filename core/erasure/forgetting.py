"""Erasing the text of a Source or of a Conversation, with its copies."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct, json
from msgspec.structs import replace

from ..assignments.facts import RequestSent
from ..assignments.rows import ASSIGNMENTS, assignments_index
from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.idempotency import ANSWERS_INDEX, answers_index, ids_in
from ..kernel.operation import Later, Operation
from ..kernel.reader import Reader
from ..kernel.record import Effect, Record, text_index
from ..kernel.world import World
from ..sources.facts import SourceAdmitted, SourcesDismissed
from ..sources.files import file_records
from ..sources.tables import SOURCES, originals_index
from ..transcripts.facts import AnswerRejected, Compacted, ToolFinished, TranscriptReset
from ..transcripts.unshown import showings_index
from ..turns import stopping
from ..turns.effects import Cancel
from ..turns.facts import TurnFact
from ..turns.rows import Turn, transcript_of
from ..turns.tables import TURNS
from .facts import ForgettingAdvanced, TextErased
from .rows import FORGETTINGS, Forgetting

# A shorter text turns up by chance, so finding it shows no copy.
SHORTEST_QUOTE = 8
# The tools whose results hold Sources' text, each beside its id.
READERS = ("read_inbox", "read_attachment", "search_conversation")
NOTE = (
    "The text is gone from the journal's records. The Host removes its old bytes within a day,"
    " or `wakeful journal compact` does so now. Backups outside the home or made by hand, the"
    " bot's notes in memory/ and files in its workspace are not touched."
)
# One pass reads this much, so that neither a long history nor large files delay anyone.
RECORDS_AT_ONCE = 250
CHARACTERS_AT_ONCE = 4 << 20
PAUSE_SECONDS = 0.005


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
    seqs, sources, transcripts = set[int](), [], set(transcripts)
    for record in records:
        transcripts.update(turn.transcript for turn in _turns_shown(world, record))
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
    return next(reversed(_turns_shown(reader, record)), None)


def _turns_shown(reader: Reader, record: Record) -> list[Turn]:
    """Those that were shown a message which no Turn of theirs had said, such as a reminder."""
    if not (isinstance(record.fact, MessageSent) and _has_text(record)):
        return []
    showings = map(reader.record, reader.walk(showings_index(record.seq)))
    return [reader.need(TURNS, it.cause) for it in showings]


def _answers_about(reader: Reader, seqs: set[int]) -> list[int]:
    """The answers, kept under idempotency keys, that show any of these."""
    unlisted = (reader.record(seq) for seq in reader.walk(ANSWERS_INDEX, min(seqs)))
    listed = (reader.record(it) for seq in seqs for it in reader.walk(answers_index(seq)))
    found = [it.seq for it in unlisted if not seqs.isdisjoint(ids_in(it.text))]
    return found + [it.seq for it in listed if it.text]


def _transcripts(reader: Reader, bot: str, conversation: str) -> list[str]:
    assignments = reader.walk(assignments_index(bot, conversation))
    return [transcript_of(bot, conversation, id) for id in (0, *assignments)]


def erase_listed(world: World, bot: str, conversation: str, index: str, by: str) -> None:
    """Erases the copies that an index lists, in several passes if they are many."""
    job = _advance(world, Forgetting(0, bot, conversation, by, through=world.seq, index=index))
    if not job.is_done:
        _record(world, job)


def _is_over(world: World, job: Forgetting) -> bool:
    """The answer also waits for the listed copies that its erasures may have led to."""
    return job.is_done and not any(it.index for it in world.live(FORGETTINGS))


class StillForgetting(Later, frozen=True):
    forgetting: int

    def outcome(self, world: World) -> Forgotten | Refusal | None:
        job = world.need(FORGETTINGS, self.forgetting)
        if _is_over(world, job):
            return Forgotten(job.erased, NOTE)
        if world.draining:
            return Refusal("unavailable", "the Host is stopping; it forgets the rest at its start")
        world.touch(FORGETTINGS, job.id)
        return None


class Forget(Operation, frozen=True):
    """Little text goes in one commit. More takes many, and the answer waits for the last."""

    def begin(self, world: World, job: Forgetting) -> Forgotten | StillForgetting:
        job = _advance(world, job)
        if _is_over(world, job):
            return Forgotten(job.erased, NOTE)
        return StillForgetting(_record(world, job))

    def recall(self, world: World, kept: Record) -> object:
        answer = super().recall(world, kept)
        if isinstance(answer, dict) and "forgetting" in answer:
            return StillForgetting(answer["forgetting"])
        return answer


class ForgetSource(Forget, frozen=True):
    """Erase a Source's text, and the copies of it."""

    id: str

    def carry_out(self, world: World) -> Forgotten | StillForgetting:
        source, by = world.find(SOURCES, self.id), self.by.name
        origin = source.origin
        if source.state in ("pending", "needs_repair") and not _is_forgotten(
            world.record(source.id)
        ):
            world.emit(SourcesDismissed((source.id,), by))
        # A Report begins as the arguments of a call, and a Notice as the end of its Turn.
        since = origin.turn if origin.assignment else source.id
        job = Forgetting(0, origin.bot, source.conversation, by, source=source.id, after=since)
        return self.begin(world, job)


class ForgetConversation(Forget, frozen=True):
    """Erase the text of a Conversation and of its Assignments.

    Its work is stopped first, since that would write the text again.
    """

    bot: str
    conversation: str

    def carry_out(self, world: World) -> Forgotten | StillForgetting:
        job = Forgetting(0, self.bot, self.conversation, self.by.name)
        _stop_work(world, job)
        job = replace(job, through=world.seq)
        if not _next_records(world, job, 1)[0]:
            raise Refusal("not_found", f"{self.bot} has no Conversation {self.conversation!r}")
        return self.begin(world, job)


def serve_forgetting(world: World, id: int) -> float | None:
    job = world.get(FORGETTINGS, id)
    if job is None or job.is_done or world.draining:
        return None
    # Each pass waits until the last is on disk, which lets all other work in between.
    if job.seq <= world.disk.last_seq():
        _record(world, _advance(world, job))
        world.agenda.changed_bots[job.bot] = None
    return world.now + PAUSE_SECONDS


def _record(world: World, job: Forgetting) -> int:
    advanced = ForgettingAdvanced(
        forgetting=job.id,
        bot=job.bot,
        conversation=job.conversation,
        by=job.by,
        source=job.source,
        through=job.through,
        after=job.after,
        transcripts=job.transcripts,
        erased=job.erased,
        is_done=job.is_done,
        index=job.index,
    )
    return world.emit(advanced, cause=job.id)


def _advance(world: World, job: Forgetting) -> Forgetting:
    if job.index:
        records, is_done = _next_records(world, job, RECORDS_AT_ONCE)
        erase(world, records, (), job.by)
        return replace(job, after=records[-1].seq if records else job.after, is_done=is_done)
    return _erase_copies(world, job) if job.source else _erase_conversation(world, job)


def _next_seqs(world: World, job: Forgetting, limit: int) -> Iterable[int]:
    if job.index:
        return world.scan(job.index, job.after, limit)
    here, after = (job.bot, job.conversation), job.after
    seqs = set(world.scan(text_index(*here), after, limit))
    if not job.source:
        seqs.update(world.scan(originals_index(*here), after, limit))
    for find in world.registry.other_texts:
        seqs.update(seq for seq in find(world, *here) if seq > after)
    return seqs


def _next_records(world: World, job: Forgetting, limit: int) -> tuple[list[Record], bool]:
    """The next of what was written in the Conversation, and whether that is the last."""
    seqs = _next_seqs(world, job, limit)
    wanted = sorted(seq for seq in seqs if job.source or seq <= job.through)
    records, characters = list[Record](), 0
    for seq in wanted[:limit]:
        records.append(world.record(seq))
        if (characters := characters + len(records[-1].text)) > CHARACTERS_AT_ONCE:
            return records, False
    return records, len(wanted) < limit


def _erase_copies(world: World, job: Forgetting) -> Forgetting:
    """The Source's own text goes last, since the copies are found by it."""
    own = world.record(job.source)
    records, is_done = _next_records(world, job, RECORDS_AT_ONCE) if _has_text(own) else ([], True)
    found, is_copy, changed = [own] if is_done else [], _copy_test(own), set(job.transcripts)
    changed |= {turn.transcript} if (turn := shown_in(world, own)) else set()
    for record in records:
        fact = record.fact
        if record.seq == own.seq or (
            isinstance(fact, SourceAdmitted) and not fact.origin.assignment
        ):
            continue
        copies = is_copy(record)
        # A summary, or a correction that quotes an answer, may hold a part of the text.
        is_derived = isinstance(fact, Compacted | AnswerRejected)
        turn = shown_in(world, record) if copies or is_derived else None
        if copies or (turn and turn.transcript in changed):
            found.append(record)
            changed |= {turn.transcript} if turn else set()
    return replace(
        job,
        after=records[-1].seq if records else job.after,
        transcripts=tuple(sorted(changed)),
        erased=job.erased + erase(world, found, changed, job.by),
        is_done=is_done,
    )


def _erase_conversation(world: World, job: Forgetting) -> Forgetting:
    here = job.bot, job.conversation
    if job.id:
        # The Orchestrator starts no Turn here meanwhile, but a person can resume an Assignment.
        _stop_work(world, job)
    records, is_done = _next_records(world, job, RECORDS_AT_ONCE)
    if is_done:
        transcripts = set(_transcripts(world, *here))
    else:
        transcripts = {turn.transcript for it in records if (turn := shown_in(world, it))}
    erased = erase(world, records, transcripts, job.by)
    if is_done:
        world.emit(TranscriptReset(transcript_of(*here), job.by))
    after = records[-1].seq if records else job.after
    return replace(job, after=after, erased=job.erased + erased, is_done=is_done)


def _stop_work(world: World, job: Forgetting) -> None:
    for turn in world.live(TURNS):
        if (turn.bot, turn.conversation) == (job.bot, job.conversation):
            stopping.stop_turn(world, turn, job.by)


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
