"""The newest durable Facts, kept in memory, which spares most steps a read of LMDB."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from ..core.kernel.reader import PAGE, Disk, Reader, page_of
from ..core.kernel.record import Commit, Record
from ..core.kernel.row import Key, R
from ..core.kernel.table import Table

# These bound each of the cache's two halves.
MAX_RECORDS = 2048
MAX_CHARACTERS = 256 << 10


class Recent(Reader):
    """Its `scan` knows only the links made after `since`. One thread adds; any may read.

    It has two halves, so that what is new stays in sight when the older one is dropped.
    """

    def __init__(self, disk: "Disk | Recent", since: int) -> None:
        self.since = self._middle = since
        self._disk = disk
        self._records: list[Record] = []
        self._links: defaultdict[str, list[int]] = defaultdict(list)
        self._older_links: dict[str, list[int]] = {}
        self._characters = 0

    def after(self, commit: Commit) -> "Recent":
        """Itself with the commit added, or a new one if it is full or holds erased text."""
        seq, characters = commit.records[-1].seq, commit.characters()
        if commit.erasures or characters > MAX_CHARACTERS or len(commit.records) > MAX_RECORDS:
            return Recent(self._disk, seq)
        is_full = self._characters + characters > MAX_CHARACTERS or seq - self._middle > MAX_RECORDS
        recent = self._newer_half() if is_full else self
        recent._characters += characters
        recent._records += commit.records
        links = recent._links
        for index, id in commit.links:
            links[index].append(id)
        return recent

    def _newer_half(self) -> "Recent":
        half = Recent(self._disk, self._middle)
        half._records, half._older_links = self._records[self._middle - self.since :], self._links
        half._middle = self.last_seq()
        return half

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
        ids = self._links.get(index, [])
        if (newest_first or after < self._middle) and index in self._older_links:
            ids = self._older_links[index] + ids
        return page_of(ids, after, limit, newest_first) if ids else []


@dataclass
class Unwritten:
    """The commit that follows `recent`, before it is durable."""

    recent: Recent
    commit: Commit

    @cached_property
    def reader(self) -> Recent | None:
        """A Recent that lists just this commit, if one can hold it."""
        since = self.commit.records[0].seq - 1
        ahead = Recent(self.recent, since).after(self.commit)
        return ahead if ahead.since == since else None
