"""Reading every Fact from the first, and making the rows and indexes that follow from them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import lmdb
from msgspec.structs import replace

from ...core.errors import Damage
from ...core.kernel.record import Record
from ...core.kernel.state import State
from ..draft_file import DraftFile
from ..journal import Store, check_end
from ..snapshot import Snapshot
from .child_process import Position

BATCH_RECORDS = 2000
BATCH_BYTES = 8 << 20


class Replay:
    def __init__(self, draft: DraftFile, position: Position, keeps_text: bool) -> None:
        self._draft = draft
        self._position = position
        self._keeps_text = keeps_text
        self._state = State(draft)
        # For each `seq`, whether its text is gone and no Fact has yet said so.
        self._unexplained = bytearray(1)

    @contextmanager
    def until(self, store: Store, end: Callable[[Snapshot], int]) -> Iterator[Snapshot]:
        """Replays up to the `seq` that `end` gives, and yields the snapshot that reached it.

        Each batch is a transaction of its own, since a long one makes a live Host's file grow.
        """
        while True:
            with store.snapshot() as reader:
                if not self._batch(reader, end):
                    self._position.seq = 0
                    yield reader
                    return

    def finish(self, reader: Snapshot) -> None:
        """Replays the remaining Facts of the snapshot, and checks the journal's end."""
        while self._batch(reader, Snapshot.last_seq):
            pass
        check_end(reader)
        if (seq := self._unexplained.find(1)) > 0:
            raise Damage(f"seq {seq}", "its text is erased, and no Fact says so")
        self._position.seq = 0

    def _batch(self, reader: Snapshot, end: Callable[[Snapshot], int]) -> bool:
        """Replays one batch, and says whether more is left."""
        state, position, size_bytes = self._state, self._position, 0
        first = state.seq + 1
        position.seq = first
        try:
            last = end(reader)
        except lmdb.Error:
            # The last page is bad. Reading on finds the first record that it held.
            last = first + BATCH_RECORDS
        for seq in range(first, min(last + 1, first + BATCH_RECORDS)):
            position.seq = seq
            record = _record(reader, seq)
            self._unexplained.append(record.erased and not record.lost)
            state.replay(record if self._keeps_text else replace(record, text=""))
            if (size_bytes := size_bytes + len(record.text)) > BATCH_BYTES:
                break
        commit = state.cut()
        for seq in commit.erasures:
            position.seq = seq
            if not _record(reader, seq).erased:
                raise Damage(f"seq {seq}", "a Fact says that its text is erased, and it is not")
            self._unexplained[seq] = 0
        self._draft.append(commit)
        self._draft.flush()
        state.synced(state.seq)
        position.step(len(commit.records))
        return state.seq < last


def _record(reader: Snapshot, seq: int) -> Record:
    try:
        return reader.record(seq)
    except (lmdb.Error, MemoryError) as error:
        raise Damage(f"seq {seq}", f"its page is garbled ({error})") from None
