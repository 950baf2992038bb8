"""A Host's LMDB as a copy of the log: the leader writes both, and a standby follows."""

from pathlib import Path

from msgspec.structs import replace

from ...core.errors import Damage, Mistake
from ...core.kernel.record import Commit, Record
from ...core.kernel.state import State
from ...core.transcripts.facts import ToolFinished
from ..codec import DamagedText, decode_record, encode_record
from ..copy_mark import mark_as_copy
from ..journal import Deposed, OnWait, Store
from .lease import Lease
from .log import Log, LogStanding


class Outdated(Mistake):
    """The log has a Fact that only a newer Wakeful can read."""

    def __init__(self, seq: int) -> None:
        super().__init__(f"a newer Wakeful wrote the journal from seq {seq} on; upgrade this Host")


class LocalCopy(Store):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, writable=True)
        self.lease: Lease | None = None

    def append(
        self, commit: Commit, on_wait: OnWait | None = None, encoded: list[bytes] | None = None
    ) -> None:
        """After DiskFull the log has the commit, and the next try writes only the copy."""
        if self.lease is None or self.lease.ended:
            raise Deposed("this Host does not lead")
        after = commit.records[0].seq - 1
        records = encoded or [encode_record(record) for record in commit.records]
        erased, outputs = {}, []
        for seq in commit.erasures:
            if seq > after:
                record = commit.records[seq - after - 1]
                records[seq - after - 1] = _without_text(record)
            else:
                with self.snapshot() as reader:
                    record = reader.record_without_text(seq)
                erased[seq] = _without_text(record)
            if isinstance(record.fact, ToolFinished):
                outputs.append((record.fact.answer, record.fact.call))
        if on_wait:
            on_wait(2)
        self.lease.append(after, records, erased, outputs)
        super().append(commit, on_wait, records)

    def follow(self, log: Log, last_seq: int) -> Commit:
        """Copies the next page of the log. Replay erases here what was erased there."""
        state = State(self)
        if not (page := log.page(state.seq, last_seq)):
            raise Mistake(f"{log.title} lacks the records after seq {state.seq}")
        for stored in page:
            state.replay(_decoded(log, state.seq + 1, stored))
        commit = state.cut()
        super().append(commit)
        return commit

    def check_against(self, log: Log, standing: LogStanding) -> None:
        if standing.moved_out:
            raise Mistake(
                f"{log.title} has been moved out of it. On the Host that took it, remove `journal`"
                " from wakeful.yaml, or bring it back with `wakeful journal move postgres`."
            )
        self.check_history(log, standing)

    def has_all_of(self, log: Log, standing: LogStanding) -> bool:
        return standing.last_seq <= self.last_seq() and self._agrees(log, standing.last_seq)

    def check_history(self, log: Log, standing: LogStanding) -> None:
        """Refuses a log of which this is no copy. A Fact's time tells one history from another."""
        ours, name = self.last_seq(), log.database.settings.name
        if ours and not standing.last_seq:
            raise Mistake(
                f"this home has a journal of {ours:,} Facts, and {log.title} is empty."
                " Check the URL and `journal.name`, or run `wakeful journal move postgres`."
            )
        if ours and not self._agrees(log, 1):
            raise Mistake(
                f"{log.title} is another home's. Give this home a `journal.name` other than"
                f" `{name}`; or, to join that home, remove {self.folder}."
            )
        if ours and not (ours <= standing.last_seq and self._agrees(log, ours)):
            raise Mistake(
                f"this Host has Facts that {log.title} lacks; was the database restored? To go on"
                f" from the database, remove {self.folder}. To go on from this Host, set a new"
                " `journal.name` and run `wakeful journal move postgres`."
            )
        mark_as_copy(self.folder)

    def _agrees(self, log: Log, seq: int) -> bool:
        with self.snapshot() as reader:
            ours = reader.record_without_text(seq)
        theirs = log.record(seq)
        return theirs is not None and decode_record(seq, theirs, with_text=False) == ours


def _without_text(record: Record) -> bytes:
    return encode_record(replace(record, text="", erased=True, lost=False))


def _decoded(log: Log, seq: int, stored: bytes) -> Record:
    try:
        record = decode_record(seq, stored)
    except DamagedText as damage:
        return damage.record
    except Damage as damage:
        if "cannot be read" in damage.what:
            raise Outdated(seq) from None
        raise Mistake(f"{log.title} is damaged at seq {seq}: {damage.what}") from None
    # Decoding drops the fields that a newer Wakeful has added, and the copy must not lose them.
    if len(encode_record(record)) < len(stored):
        raise Outdated(seq)
    return record
