"""What has changed in rows and indexes since the checkpoint, and reading through it.

Rows and index entries lie on many pages, and a sync costs by the page. So a commit writes its
Facts alone, and every few thousand Facts one commit also writes all that followed from them.
"""

import threading
from bisect import bisect_right
from math import inf
from typing import Any

import lmdb

from ..core.record import Commit, Record, index_changes
from ..core.state import State
from ..core.table import Key, R, Row, Table
from ..core.view import PAGE, amended_scan
from .snapshot import Snapshot, Trees

# These bound what a start, or a reader in another process, has to replay.
MAX_RECORDS = 4096
MAX_CHARACTERS = 8 << 20
# One Fact can move any number of Sources.
MAX_WRITES = 4 * MAX_RECORDS

# A row as of a commit's last `seq`, and the version before it.
Version = tuple[int, Row, "Version | None"]


class Tail:
    """One thread adds commits. Any may read, each as of the `seq` at which it began."""

    def __init__(self, checkpoint: int) -> None:
        self.checkpoint = self.seq = checkpoint
        # The LMDB transaction that writes the next checkpoint, from which on this is out of date.
        self.ended_by = inf
        self._characters = self._writes = 0
        self._commits: list[tuple[int, Commit]] = []
        self._rows: dict[Table[Any], dict[Key, Version]] = {}
        # Few commits are ever read by index, so this part is made when a reader asks.
        self._lock = threading.Lock()
        self._indexed = 0
        self._entries: dict[str, list[tuple[int, int, bool]]] = {}
        self._amendments: dict[str, tuple[int, list[int], set[int]]] = {}

    def is_full_with(self, commit: Commit) -> bool:
        return (
            commit.records[-1].seq - self.checkpoint >= MAX_RECORDS
            or self._characters >= MAX_CHARACTERS
            or self._writes + len(commit.writes) >= MAX_WRITES
        )

    def add(self, commit: Commit) -> None:
        seq = commit.records[-1].seq
        for write in commit.writes:
            rows = self._rows.get(write.table) or self._rows.setdefault(write.table, {})
            rows[write.key] = seq, write.new, rows.get(write.key)
        self._writes += len(commit.writes)
        self._characters += sum([len(record.text) for record in commit.records])
        self._commits.append((seq, Commit(writes=commit.writes, links=commit.links)))
        self.seq = seq

    def whole(self) -> Commit:
        whole = Commit()
        for _, commit in self._commits:
            whole.writes += commit.writes
            whole.links += commit.links
        return whole

    def row(self, table: Table[R], key: Key, seq: int) -> R | None:
        version: Any = self._rows.get(table, {}).get(key)
        while version and version[0] > seq:
            version = version[2]
        return version[1] if version else None

    def keys(self, table: Table[Any]) -> list[Key]:
        return list(self._rows.get(table, ()))

    def index_names(self) -> list[str]:
        with self._lock:
            self._index()
            return list(self._entries)

    def amendments(self, index: str, seq: int) -> tuple[list[int], set[int]]:
        """The ids that have joined an index, sorted, and those that have left it."""
        with self._lock:
            self._index()
            entries = self._entries.get(index, [])
            if not (count := bisect_right(entries, seq, key=lambda entry: entry[0])):
                return [], set()
            known = self._amendments.get(index)
            if known is None or known[0] != count:
                last = {id: joins for _, id, joins in entries[:count]}
                joined = sorted(id for id in last if last[id])
                known = self._amendments[index] = count, joined, last.keys() - joined
            return known[1:]

    def _index(self) -> None:
        for seq, commit in self._commits[self._indexed :]:
            self._indexed += 1
            for table, key, old, new in commit.net_writes():
                for index, joins in index_changes(table, old, new):
                    self._entries.setdefault(index, []).append((seq, int(key), joins))
            for index, id in commit.links:
                self._entries.setdefault(index, []).append((seq, id, True))


class Current(Snapshot):
    """One moment of the journal: a transaction's checkpoint, under the Tail as far as `seq`."""

    def __init__(self, txn: "lmdb.Transaction[bytes]", trees: Trees, tail: Tail, seq: int) -> None:
        self.txn = txn
        self.trees = trees
        self._tail = tail
        self._seq = seq

    def last_seq(self) -> int:
        return self._seq

    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]:
        return super().records(after, max(min(limit, self._seq - after), 0))

    def get(self, table: Table[R], key: Key) -> R | None:
        return self._tail.row(table, key, self._seq) or super().get(table, key)

    def live_rows(self, table: Table[R]) -> list[R]:
        rows = {row.id: row for row in super().live_rows(table)}
        for key in self._tail.keys(table):
            if row := self._tail.row(table, key, self._seq):
                rows[key] = row
        return sorted(filter(table.live, rows.values()), key=lambda row: row.id)

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        joined, left = self._tail.amendments(index, self._seq)
        return amended_scan(super().scan, joined, left, index, after, limit, newest_first)

    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        changed = [it[len(prefix) :] for it in self._tail.index_names() if it.startswith(prefix)]
        names = set(super().index_names(prefix, after, limit + len(changed))).difference(changed)
        names.update(it for it in changed if it > after and self.scan(prefix + it, limit=1))
        return sorted(names)[:limit]


def caught_up(view: Snapshot, tail: Tail | None) -> Tail:
    """The Tail of what a transaction sees, by replay. It goes on from `tail` if it can."""
    checkpoint, last = view.checkpoint(), view.last_seq()
    if tail is None or tail.checkpoint != checkpoint or tail.seq > last:
        tail = Tail(checkpoint)
    if tail.seq < last:
        state = State(Current(view.txn, view.trees, tail, tail.seq), with_agenda=False)
        for record in view.history(tail.seq):
            state.replay(record)
        tail.add(state.cut())
    return tail
