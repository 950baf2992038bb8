"""Reading the journal in one LMDB transaction."""

from itertools import islice, takewhile
from typing import Any, NamedTuple, TypeAlias

import lmdb

from ..core.errors import Damage
from ..core.kernel.reader import PAGE, Disk
from ..core.kernel.record import Record
from ..core.kernel.row import Key, R
from ..core.kernel.table import Table
from .codec import (
    DamagedText,
    damaged_text,
    decode_record,
    decode_row,
    index_key,
    row_key,
    seq_key,
    table_prefix,
)

MAX_KEY_BYTES = 511
# The `seq` as of which the rows and indexes stand. It is there twice, in place of a checksum.
CHECKPOINT_KEY = b"checkpoint"
# The file holds no byte of the texts that Facts up to this `seq` erased.
COMPACTED_KEY = b"compacted"
_LAST_ID = 2**64 - 1

Txn: TypeAlias = "lmdb.Transaction[bytes]"


class Trees(NamedTuple):
    """The journal's named databases. All but `facts` and `meta` follow from the Facts."""

    facts: Any
    # The rows of live work, which are the only ones that a start reads.
    live: Any
    rows: Any
    index: Any
    meta: Any


class Snapshot(Disk):
    """Every Fact; and the rows and indexes as of the checkpoint."""

    # A damaged text reads as a lost one. Its `seq` is added to this set, if there is one.
    damaged: set[int] | None = None

    def __init__(self, txn: "Txn", trees: Trees, rows_txn: "Txn | None" = None) -> None:
        """`rows_txn` is for rows and indexes that were rebuilt in another file."""
        self.txn = txn
        self.rows_txn = rows_txn or txn
        self.trees = trees

    def last_seq(self) -> int:
        cursor = self.txn.cursor(self.trees.facts)
        return int.from_bytes(cursor.key()) if cursor.last() else 0

    def checkpoint(self) -> int:
        value = self.rows_txn.get(CHECKPOINT_KEY, b"")
        if value[:8] != value[8:] or int.from_bytes(value[:8]) > self.last_seq():
            raise Damage("the checkpoint", "its `seq` is garbled, or past the last record")
        return int.from_bytes(value[:8])

    def record(self, seq: int) -> Record:
        try:
            return decode_record(seq, self._stored(seq))
        except DamagedText as damage:
            return self._noted(damage)

    def _noted(self, damage: DamagedText) -> Record:
        if self.damaged is not None:
            self.damaged.add(damage.record.seq)
        return damage.record

    def damaged_text(self, seq: int) -> bytes | None:
        return damaged_text(self._stored(seq))

    def record_without_text(self, seq: int) -> Record:
        return decode_record(seq, self._stored(seq), with_text=False)

    def _stored(self, seq: int) -> bytes:
        value = self.txn.get(seq_key(seq), db=self.trees.facts)
        if value is None:
            raise Damage(f"seq {seq}", "the record is missing")
        return value

    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]:
        cursor = self.txn.cursor(self.trees.facts)
        if not cursor.set_range(seq_key(after + 1)):
            return []
        found = []
        for seq, (key, value) in enumerate(islice(cursor.iternext(), limit), after + 1):
            if key != seq_key(seq):
                raise Damage(f"seq {seq}", "the record is missing")
            try:
                found.append(decode_record(seq, value))
            except DamagedText as damage:
                found.append(self._noted(damage))
        return found

    def get(self, table: Table[R], key: Key) -> R | None:
        name = row_key(table, key)
        if len(name) > MAX_KEY_BYTES:
            return None
        txn = self.rows_txn
        value = txn.get(name, db=self.trees.rows) or txn.get(name, db=self.trees.live)
        return None if value is None else decode_row(table, name, value)

    def live_rows(self, table: Table[R]) -> list[R]:
        cursor, prefix = self.rows_txn.cursor(self.trees.live), table_prefix(table)
        if not cursor.set_range(prefix):
            return []
        items = takewhile(lambda item: item[0].startswith(prefix), cursor.iternext())
        return [decode_row(table, key, value) for key, value in items]

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        cursor, prefix = self.rows_txn.cursor(self.trees.index), index_key(index, 0)[:-8]
        if len(prefix) + 8 > MAX_KEY_BYTES:
            return []
        if not newest_first:
            found = cursor.set_range(prefix + seq_key(after + 1))
            keys = cursor.iternext(values=False)
        else:
            is_inside = cursor.set_range(prefix + seq_key(after or _LAST_ID))
            found = cursor.prev() if is_inside else cursor.last()
            keys = cursor.iterprev(values=False)
        ids = []
        for key in islice(keys, limit if found else 0):
            if key[:-8] != prefix:
                break
            ids.append(int.from_bytes(key[-8:]))
        return ids

    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        cursor, start = self.rows_txn.cursor(self.trees.index), prefix.encode()
        names: list[str] = []
        # Every entry of an index sorts before its name and a byte of 1.
        while len(names) < limit and cursor.set_range(
            (start + after.encode() + b"\1")[:MAX_KEY_BYTES]
        ):
            if not cursor.key().startswith(start):
                break
            after = cursor.key()[len(start) : -9].decode()
            names.append(after)
        return names
