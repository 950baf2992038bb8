"""The newest Facts, kept in memory, which spares most steps a read of LMDB."""

import threading

from ..core.kernel.reader import PAGE, Disk, Reader, page_of
from ..core.kernel.record import Commit, Record
from ..core.kernel.row import Key, R
from ..core.kernel.table import Table

# These bound each of the cache's two halves.
MAX_RECORDS = 2048
MAX_CHARACTERS = 256 << 10


class Half:
    """The records that follow `since`, and their links. It only grows."""

    def __init__(self, since: int) -> None:
        self.since = since
        self.records: list[Record] = []
        self.characters = 0
        # Each link names the place of the one before it in its index; place 0 stands for none.
        # A list for each index would live just long enough to bring on full garbage collections.
        self._ids, self._earlier = [0], [0]
        self._newest: dict[str, int] = {}

    def add(self, commit: Commit, characters: int) -> None:
        self.characters += characters
        self.records += commit.records
        ids, earlier, newest = self._ids, self._earlier, self._newest
        for place, (index, id) in enumerate(commit.links, len(ids)):
            ids.append(id)
            earlier.append(newest.get(index, 0))
            newest[index] = place

    def between(self, index: str, after: int, last: int) -> list[int]:
        found, place = [], self._newest.get(index, 0)
        while (id := self._ids[place]) > after:
            if id <= last:
                found.append(id)
            place = self._earlier[place]
        found.reverse()
        return found


class Recent(Reader):
    """The journal as of one commit. Its `scan` knows only the Facts after `since`.

    It has two halves, so that what is new stays in sight when the older one is dropped. Later
    ones share those, and any thread may read it while they are made.
    """

    def __init__(self, disk: Disk, seq: int, halves: tuple[Half, Half] | None = None) -> None:
        self._disk, self._seq = disk, seq
        self._older, self._newer = halves or (Half(seq), Half(seq))
        self.since = self._older.since

    def after(self, commit: Commit) -> "Recent":
        """Call it once only. It starts afresh after a commit that is too large, or erases text."""
        seq, characters = commit.records[-1].seq, commit.characters()
        if commit.erasures or characters > MAX_CHARACTERS or len(commit.records) > MAX_RECORDS:
            return Recent(self._disk, seq)
        older, newer = self._older, self._newer
        if newer.characters + characters > MAX_CHARACTERS or seq - newer.since > MAX_RECORDS:
            older, newer = newer, Half(self._seq)
        newer.add(commit, characters)
        return Recent(self._disk, seq, (older, newer))

    def last_seq(self) -> int:
        return self._seq

    def record(self, seq: int) -> Record:
        half = self._newer if seq > self._newer.since else self._older
        return half.records[seq - half.since - 1] if seq > half.since else self._disk.record(seq)

    def records(self, after: int, limit: int = PAGE) -> list[Record]:
        """A page may end early, where the disk's part or a half does."""
        if after < self.since:
            return self._disk.records(after, min(limit, self.since - after))
        half = self._newer if after >= self._newer.since else self._older
        return half.records[after - half.since : min(after + limit, self._seq) - half.since]

    def get(self, table: Table[R], key: Key) -> R | None:
        return self._disk.get(table, key)

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        start = 0 if newest_first else after
        ids = self._newer.between(index, start, self._seq)
        if start < self._newer.since:
            ids = self._older.between(index, start, self._seq) + ids
        return page_of(ids, after, limit, newest_first) if newest_first else ids[:limit]


class Unwritten:
    """The commit that follows `recent`, before it is durable."""

    def __init__(self, recent: Recent, commit: Commit) -> None:
        self._recent = recent
        self._commit: Commit | None = commit
        self._adding = threading.Lock()

    def recent(self) -> Recent:
        """With the commit. The event loop adds that during the write, or else the Journal after."""
        with self._adding:
            if self._commit:
                self._recent, self._commit = self._recent.after(self._commit), None
            return self._recent
