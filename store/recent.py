"""The newest durable Facts, kept in memory. Reading them from LMDB would give up the GIL."""

from ..core.record import Commit, Record
from ..core.table import Key, R, Table
from ..core.view import PAGE, Disk, View, page_of

MAX_RECORDS = 8192
MAX_CHARACTERS = 512 << 10


class Recent(View):
    """Its `scan` knows only the links made after `since`. One thread adds; any may read."""

    def __init__(self, disk: Disk, since: int) -> None:
        self.since = since
        self._disk = disk
        self._records: list[Record] = []
        self._links: dict[str, list[int]] = {}
        self._characters = 0

    def after(self, commit: Commit) -> "Recent":
        """Itself with the commit added, or a fresh one if it is full or holds erased text."""
        self._characters += sum([len(record.text) for record in commit.records])
        if commit.erasures or self._characters > MAX_CHARACTERS or len(self._records) > MAX_RECORDS:
            return Recent(self._disk, commit.records[-1].seq)
        self._records += commit.records
        for index, id in commit.links:
            self._links.setdefault(index, []).append(id)
        return self

    def last_seq(self) -> int:
        return self.since + len(self._records)

    def record(self, seq: int) -> Record:
        return self._records[seq - self.since - 1] if seq > self.since else self._disk.record(seq)

    def records(self, after: int, limit: int = PAGE) -> list[Record]:
        if after < self.since:
            return self._disk.records(after, min(limit, self.since - after))
        return self._records[after - self.since : after - self.since + limit]

    def get(self, table: Table[R], key: Key) -> R | None:
        return self._disk.get(table, key)

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        return page_of(self._links.get(index, []), after, limit, newest_first)
