"""The rows as the Inbox sees them: what is on disk, plus what is not yet committed."""

from collections import defaultdict, deque
from collections.abc import Collection, Container
from typing import Any

from msgspec.structs import replace

from ..errors import Damage
from .agenda import Agenda
from .reader import PAGE, Disk, Reader, amended_scan
from .record import Commit, Record, Write
from .row import Key, R
from .table import Table
from .undo import Undo
from .unsynced import Unsynced

Savepoint = tuple[int, int, int, int, int, int]
MAX_ABSENT = 4096


class State(Reader):
    # Python reads attributes more slowly once an object's dict has 30, as a World's would.
    __slots__ = (
        "_absent",
        "_erased",
        "_indexes",
        "_synced_seq",
        "_unsynced",
        "_with_agenda",
        "agenda",
        "disk",
        "memory",
        "open",
        "seq",
        "touched",
        "undo",
    )

    # The tables whose rows are `touched` by a change.
    tables_with_duties: Container[Table[Any]] = ()

    def __init__(self, disk: Disk, tables: Collection[Table[Any]] = ()) -> None:
        """It loads the live rows of `tables`. A replay names none, and so has no Agenda."""
        self._with_agenda = bool(tables)
        self.disk = disk
        self.seq = self._synced_seq = disk.last_seq()
        self.agenda = Agenda()
        self.memory: defaultdict[Table[Any], dict[Key, Any]] = defaultdict(dict)
        # The rows that have changed since the rules last looked.
        self.touched: dict[tuple[Table[Any], Key], None] = {}
        self.open = Commit()
        self.undo = Undo()
        self._unsynced: deque[Commit] = deque()
        # Each record that an unsynced Fact erases, with the `seq` of that Fact.
        self._erased: dict[int, int] = {}
        self._indexes: Unsynced | None = None
        # Rows that the disk was found not to have. Most Turns ask for the same few.
        self._absent: set[tuple[Table[Any], Key]] = set()
        for table in tables:
            for row in disk.live_rows(table):
                self.memory[table][row.id] = row
                if table.watch:
                    table.watch(self.agenda, None, row)

    def apply(self, record: Record) -> None:
        """The one way that state changes, live and in replay."""
        self.seq = record.seq
        self.open.records.append(record)
        fact = record.fact
        fact.apply(self, record.seq, record.at)
        if fact.text_owner == "conversation":
            for index in fact.text_indexes(self):
                self.open.links.append((index, record.seq))

    def replay(self, record: Record) -> None:
        """`apply`, for a record that was read from disk."""
        try:
            self.apply(record)
        except (Damage, ValueError, LookupError) as error:
            why = f"{error.where}: {error.what}" if isinstance(error, Damage) else repr(error)
            what = f"the Fact does not follow from those before it ({why})"
            raise Damage(f"seq {record.seq}", what) from None

    def add(self, table: Table[R], row: R) -> None:
        self.write(table, None, row)

    def update(self, table: Table[R], row: R, /, **changes: Any) -> None:
        self.write(table, row, replace(row, **changes))

    def put(self, table: Table[R], row: R) -> None:
        self.write(table, self.get(table, row.id), row)

    def write(self, table: Table[R], old: R | None, new: R) -> None:
        rows, key = self.memory[table], new.id
        self.open.writes.append(Write(table, key, old, new, key in rows))
        rows[key] = new
        if table in self.tables_with_duties:
            self.touched[table, key] = None
        if (watch := table.watch) and self._with_agenda:
            watch(self.agenda, old, new)

    def link(self, index: str, id: int) -> None:
        """List an id in an index for good."""
        self.open.links.append((index, id))

    def erase(self, seq: int) -> None:
        self.open.erasures.append(seq)
        self._erased.setdefault(seq, self.seq)

    def touch(self, table: Table[Any], key: Key) -> None:
        self.touched[table, key] = None

    def mark(self) -> Savepoint:
        now = self.open
        return (
            len(now.records),
            len(now.writes),
            len(now.links),
            len(now.erasures),
            len(now.effects),
            len(self.undo.steps),
        )

    def roll_back(self, mark: Savepoint) -> None:
        for write in reversed(self.open.writes[mark[1] :]):
            if write.was_in_memory:
                self.memory[write.table][write.key] = write.old
            else:
                del self.memory[write.table][write.key]
            if write.table.watch and self._with_agenda:
                write.table.watch(self.agenda, write.new, write.old)
        self.seq -= len(self.open.records) - mark[0]
        for seq in self.open.erasures[mark[3] :]:
            if self._erased.get(seq, 0) > self.seq:
                del self._erased[seq]
        for part, length in zip(self.open.parts(), mark[:5], strict=True):
            del part[length:]
        self.undo.back_to(mark[5])
        if self._indexes and self._indexes.is_ahead():
            self._indexes = None

    def cut(self) -> Commit:
        """Hands over the open commit to be written. Reads still see it until it is `synced`."""
        commit, self.open = self.open, Commit()
        self.undo.steps.clear()
        self._indexes = None
        if commit.records:
            self._unsynced.append(commit)
        return commit

    def synced(self, seq: int) -> None:
        """Drop from memory what the disk holds up to `seq`, unless it is live."""
        while self._unsynced and self._unsynced[0].records[-1].seq <= seq:
            commit = self._unsynced.popleft()
            self._synced_seq = commit.records[-1].seq
            for erased in commit.erasures:
                self._erased.pop(erased, None)
            for write in commit.writes:
                rows = self.memory[write.table]
                if rows.get(write.key) is write.new and not write.table.live(write.new):
                    del rows[write.key]
                    self._absent.discard((write.table, write.key))

    def live(self, table: Table[R]) -> list[R]:
        return [row for row in self.memory[table].values() if table.live(row)]

    def last_seq(self) -> int:
        return self.seq

    def get(self, table: Table[R], key: Key) -> R | None:
        row: R | None = self.memory[table].get(key)
        # The disk has no row whose number is past its last `seq`.
        if row or (isinstance(key, int) and key > self._synced_seq):
            return row
        if (table, key) in self._absent:
            return None
        if (row := self.disk.get(table, key)) is None:
            if len(self._absent) >= MAX_ABSENT:
                self._absent.clear()
            self._absent.add((table, key))
        return row

    def need(self, table: Table[R], key: Key) -> R:
        row: R | None = self.memory[table].get(key)
        return row or super().need(table, key)

    def record(self, seq: int) -> Record:
        for commit in (self.open, *self._unsynced):
            if commit.records and commit.records[0].seq <= seq <= commit.records[-1].seq:
                record = commit.records[seq - commit.records[0].seq]
                break
        else:
            record = self.disk.record(seq)
        return replace(record, text="", erased=True) if seq in self._erased else record

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        self._indexes = self._indexes or Unsynced(self._unsynced, self.open)
        joined, left = self._indexes.amendments(index)
        return amended_scan(self.disk.scan, joined, left, index, after, limit, newest_first)
