"""Reading Facts, rows and indexes: the same calls on the disk and on the Inbox's state."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import Damage, Refusal
from . import ids
from .record import Place, Record
from .row import Key, R
from .table import Table

FORGOTTEN = "[forgotten]"
PAGE = 1000


class Reader(ABC):
    @abstractmethod
    def last_seq(self) -> int: ...

    @abstractmethod
    def record(self, seq: int) -> Record:
        """Gives the record, and raises Damage if it is missing."""

    @abstractmethod
    def get(self, table: Table[R], key: Key) -> R | None: ...

    @abstractmethod
    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        """The ids in an index that come after `after` in that direction; 0 is before them all."""

    def text(self, seq: int) -> str:
        record = self.record(seq)
        return FORGOTTEN if record.erased else record.text

    def need(self, table: Table[R], key: Key) -> R:
        """Gives a row that another row or a Fact names, and raises Damage if it is missing."""
        row = self.get(table, key)
        if row is None:
            raise Damage(f"{table.name} {key}", "the row is missing")
        return row

    def find(self, table: Table[R], public_id: str) -> R:
        """Gives the row with this public id, and raises Refusal if there is none."""
        row = self.get(table, ids.parse(table.prefix, public_id))
        if row is None:
            raise Refusal("not_found", f"there is no {table.name} {public_id}")
        return row

    def place_of(self, record: Record) -> Place:
        """The bot and Conversation of a Fact, for retention, the inspector and the events."""
        while (place := record.fact.place(self)) is None:
            if not 0 < record.cause < record.seq:
                return Place()
            record = self.record(record.cause)
        return place

    def walk(self, index: str, after: int = 0, newest_first: bool = False) -> Iterator[int]:
        while page := self.scan(index, after, PAGE, newest_first):
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1]

    def listed(self, index: str, after: int = 0) -> list[int]:
        """All that `walk` gives. It is quicker where that is usually little."""
        page = self.scan(index, after)
        return page if len(page) < PAGE else [*page, *self.walk(index, page[-1])]

    def scan_all(
        self, indexes: list[str], after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        found = [id for index in indexes for id in self.scan(index, after, limit, newest_first)]
        return sorted(found, reverse=newest_first)[:limit]


class Disk(Reader):
    """A Reader of what has been committed."""

    @abstractmethod
    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]: ...

    @abstractmethod
    def live_rows(self, table: Table[R]) -> list[R]:
        """A table's live rows, in the order of their ids."""

    @abstractmethod
    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        """What follows `prefix` in the names of the indexes that start with it, sorted."""

    @contextmanager
    def snapshot(self) -> Iterator["Disk"]:
        """A consistent view, for several reads that must agree. Keep it short."""
        yield self

    def history(self, after: int = 0) -> Iterator[Record]:
        while page := self.records(after):
            yield from page
            after = page[-1].seq


def page_of(ids: list[int], after: int, limit: int, newest_first: bool) -> list[int]:
    """`Reader.scan`, on a sorted list."""
    if newest_first:
        end = bisect_left(ids, after) if after else len(ids)
        return ids[max(end - limit, 0) : end][::-1]
    start = bisect_right(ids, after)
    return ids[start : start + limit]


def amended_scan(
    scan: Callable[[str, int, int, bool], list[int]],
    joined: list[int],
    left: set[int],
    index: str,
    after: int,
    limit: int,
    newest_first: bool,
) -> list[int]:
    """`scan`, of an index that the ids in `joined` (sorted) and `left` have since changed."""
    if not (joined or left):
        return scan(index, after, limit, newest_first)
    found: list[int] = []
    start, count = after, limit
    while len(found) < limit:
        page = scan(index, start, count, newest_first)
        found += [id for id in page if id not in left]
        if len(page) < count:
            break
        start, count = page[-1], 2 * count
    both = {*found, *page_of(joined, after, limit, newest_first)}
    return sorted(both, reverse=newest_first)[:limit]
