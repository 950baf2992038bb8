"""A disk in memory, for replaying Facts and for trying the rules without a journal."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from ..core.errors import Damage
from ..core.kernel.reader import PAGE, Disk, page_of
from ..core.kernel.record import Commit, Record, index_changes
from ..core.kernel.row import Key, R
from ..core.kernel.table import Table


class MemoryDisk(Disk):
    def __init__(self) -> None:
        self.facts: list[Record] = []
        self.rows: defaultdict[Table[Any], dict[Key, Any]] = defaultdict(dict)
        self.indexes: defaultdict[str, list[int]] = defaultdict(list)

    def append(self, commit: Commit) -> None:
        self.facts += commit.records
        for seq in commit.erasures:
            self.facts[seq - 1] = replace(self.facts[seq - 1], text="", erased=True)
        for write in commit.writes:
            self.rows[write.table][write.key] = write.new
            for index, joins in index_changes(write.table, write.old, write.new):
                self._list(index, int(write.key), joins)
        for index, id in commit.links:
            self._list(index, id, joins=True)

    def _list(self, index: str, id: int, joins: bool) -> None:
        ids = self.indexes[index]
        ids[bisect_left(ids, id) : bisect_right(ids, id)] = [id] if joins else []
        if not ids:
            del self.indexes[index]

    def last_seq(self) -> int:
        return len(self.facts)

    def record(self, seq: int) -> Record:
        if not 0 < seq <= len(self.facts):
            raise Damage(f"seq {seq}", "the record is missing")
        return self.facts[seq - 1]

    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]:
        return self.facts[after : after + limit]

    def get(self, table: Table[R], key: Key) -> R | None:
        return self.rows[table].get(key)

    def live_rows(self, table: Table[R]) -> list[R]:
        return sorted(filter(table.live, self.rows[table].values()), key=lambda row: row.id)

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        return page_of(self.indexes.get(index, []), after, limit, newest_first)

    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        names = (name.removeprefix(prefix) for name in self.indexes if name.startswith(prefix))
        return sorted(name for name in names if name > after)[:limit]
