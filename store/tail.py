"""What has changed in rows and indexes since the checkpoint, and reading through it.

Rows and index entries lie on many pages, and a sync costs by the page. So a commit writes its
Facts alone, and every few thousand Facts one commit also writes all that followed from them.
"""

import threading
from bisect import bisect_left
from math import inf
from typing import Any

from msgspec import Struct

from ..core.kernel.reader import PAGE, amended_scan
from ..core.kernel.record import Commit, Record, Write, index_changes
from ..core.kernel.row import Key, R
from ..core.kernel.state import State
from ..core.kernel.table import Table
from .changes import Changes
from .codec import index_entry
from .snapshot import Snapshot, Trees, Txn

# These bound what a start, or a reader in another process, has to replay.
MAX_RECORDS = 4096
MAX_CHARACTERS = 8 << 20
# Writes have a bound of their own, since one Fact can move any number of Sources.
MAX_WRITES = 4 * MAX_RECORDS
# From this share of MAX_RECORDS on, a busy Host's next commit may fill the Tail.
NEARLY_FULL = 0.92

# The place of a link or a write in the Tail, an id, and whether that joins the index or leaves it.
Entry = tuple[int, int, bool]


class TailVersion(Struct):
    """The Tail after one commit. Only readers hold on to an earlier one, and to those after it."""

    seq: int
    # How many of the Tail's links, and of its writes to indexed tables, there were.
    links: int = 0
    listed: int = 0
    # The next commit's writes, and the version that follows them.
    later: "tuple[list[Write], TailVersion] | None" = None


class Tail:
    """The commits since the checkpoint. One thread adds; each reader keeps to one version."""

    def __init__(self, checkpoint: int) -> None:
        self.checkpoint = checkpoint
        self.version = TailVersion(checkpoint)
        self._changes = Changes()
        # The last commit joins the changes only when they are next asked for, so that its answers
        # do not wait for that.
        self._last: Commit | None = None
        self._joining = threading.Lock()
        # The Tail is out of date from this LMDB transaction on, which writes the next checkpoint.
        self.ended_by = inf
        self._characters = self._writes = 0
        self._listed: list[Write] = []
        # Few commits are ever read by index, so this part is made when a reader asks.
        self._lock = threading.Lock()
        self._indexed = TailVersion(checkpoint)
        self._links: dict[str, list[Entry]] = {}
        self._moves: dict[str, list[Entry]] = {}
        self._amendments: dict[str, tuple[int, list[int], set[int]]] = {}

    @property
    def seq(self) -> int:
        return self.version.seq

    def changes(self) -> Changes:
        if self._last:
            with self._joining:
                if self._last:
                    self._changes.add(self._last)
                    self._last = None
        return self._changes

    def is_full_with(self, commit: Commit) -> bool:
        return (
            commit.records[-1].seq - self.checkpoint >= MAX_RECORDS
            or self._characters >= MAX_CHARACTERS
            or self._writes + len(commit.writes) >= MAX_WRITES
        )

    def is_nearly_full(self) -> bool:
        return self.seq - self.checkpoint >= MAX_RECORDS * NEARLY_FULL

    def add(self, commit: Commit) -> None:
        self.changes()
        self._writes += len(commit.writes)
        self._characters += commit.characters()
        self._listed += [write for write in commit.writes if write.table.indexes]
        links = self.version.links + len(commit.links)
        version = TailVersion(commit.records[-1].seq, links, len(self._listed))
        # The writes are published first, so a reader that finds a newer row can also undo it.
        self.version.later = commit.writes, version
        self._last = Commit(writes=commit.writes, links=commit.links)
        self.version = version

    def index_names(self) -> list[str]:
        with self._lock:
            self._index()
            return list(self._links.keys() | self._moves.keys())

    def amendments(self, index: str, at: TailVersion) -> tuple[list[int], set[int]]:
        """The ids that have joined an index, sorted, and those that have left it."""
        with self._lock:
            self._index()
            links, moves = self._links.get(index, []), self._moves.get(index, [])
            linked, moved = bisect_left(links, (at.links,)), bisect_left(moves, (at.listed,))
            if not (count := linked + moved):
                return [], set()
            known = self._amendments.get(index)
            if known is None or known[0] != count:
                last = {id: joins for _, id, joins in moves[:moved] + links[:linked]}
                joined = sorted(id for id in last if last[id])
                known = self._amendments[index] = count, joined, last.keys() - joined
            return known[1:]

    def _index(self) -> None:
        done, now = self._indexed, self.version
        if done.seq == now.seq:
            return
        links = self.changes().links
        for place in range(done.links, now.links):
            index, id = index_entry(links[place])
            self._links.setdefault(index, []).append((place, id, True))
        for place in range(done.listed, now.listed):
            write = self._listed[place]
            for index, joins in index_changes(write.table, write.old, write.new):
                self._moves.setdefault(index, []).append((place, int(write.key), joins))
        self._indexed = TailVersion(now.seq, now.links, now.listed)


class Current(Snapshot):
    """A snapshot of the journal: a transaction's checkpoint, plus one version of the Tail."""

    def __init__(
        self,
        txn: Txn,
        trees: Trees,
        rows_txn: Txn,
        tail: Tail,
        version: TailVersion,
        damaged: set[int] | None = None,
    ) -> None:
        self.damaged = damaged
        self.txn = txn
        self.rows_txn = rows_txn
        self.trees = trees
        self._tail = tail
        self._seq = version.seq
        self._version = self._undone = version
        # The earlier values of the rows that have changed since this snapshot began.
        self._earlier: dict[tuple[Table[Any], Key], Any] = {}

    def _row(self, table: Table[R], key: Key) -> R | None:
        row: R | None = self._tail.changes().rows.get(table, {}).get(key)
        while self._undone.later:
            writes, self._undone = self._undone.later
            for write in writes:
                self._earlier.setdefault((write.table, write.key), write.old)
        return self._earlier.get((table, key), row) if self._earlier else row

    def last_seq(self) -> int:
        return self._seq

    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]:
        return super().records(after, max(min(limit, self._seq - after), 0))

    def get(self, table: Table[R], key: Key) -> R | None:
        return self._row(table, key) or super().get(table, key)

    def live_rows(self, table: Table[R]) -> list[R]:
        rows = {row.id: row for row in super().live_rows(table)}
        for key in list(self._tail.changes().rows.get(table, ())):
            if row := self._row(table, key):
                rows[key] = row
        return sorted(filter(table.live, rows.values()), key=lambda row: row.id)

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        joined, left = self._tail.amendments(index, self._version)
        return amended_scan(super().scan, joined, left, index, after, limit, newest_first)

    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        changed = [it[len(prefix) :] for it in self._tail.index_names() if it.startswith(prefix)]
        names = set(super().index_names(prefix, after, limit + len(changed))).difference(changed)
        names.update(it for it in changed if it > after and self.scan(prefix + it, limit=1))
        return sorted(names)[:limit]


def caught_up(reader: Snapshot, tail: Tail | None) -> Tail:
    """The Tail of what a transaction sees, by replay. It goes on from `tail` if it can."""
    checkpoint, last = reader.checkpoint(), reader.last_seq()
    if tail is None or tail.checkpoint != checkpoint or tail.seq > last:
        tail = Tail(checkpoint)
    if tail.seq < last:
        current = Current(reader.txn, reader.trees, reader.rows_txn, tail, tail.version)
        state = State(current)
        for record in reader.history(tail.seq):
            state.replay(record)
        tail.add(state.cut())
    return tail
