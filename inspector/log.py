"""Choosing Facts from the journal, a page at a time, so that no read stays open for long."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from ..core.clock.reading import Jumps
from ..core.kernel.reader import Disk, Reader
from ..core.kernel.record import Record

T = TypeVar("T")

# A record may hold megabytes, so pages are short.
PAGE_RECORDS = 100
# It is called with the number of Facts read so far, and the total.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    pass


class FactFilter(Struct, frozen=True):
    # Glob patterns for the Facts' types.
    types: tuple[str, ...] = ()
    bot: str = ""
    # The Fact with this `seq`, and those that it caused.
    about: int = 0
    text: str = ""

    def takes(self, reader: Reader, record: Record) -> bool:
        return (
            (not self.types or any(fnmatchcase(record.type, it) for it in self.types))
            and (not self.about or self.about in (record.seq, record.cause))
            and (not self.text or self.text.casefold() in record.text.casefold())
            and (not self.bot or reader.place_of(record).bot == self.bot)
        )


def last_seq_before(reader: Reader, at: float) -> int:
    """A Fact from while the clock was wrong counts at the time at which it really happened."""
    jumps, seqs = Jumps(reader), range(1, reader.last_seq() + 1)
    latest = reader.record(seqs[-1]).at if seqs else 0
    return bisect_left(seqs, at, key=lambda seq: jumps.true_time(reader.record(seq), latest))


def between(
    disk: Disk, after: int, until: int, progress: Progress = no_progress
) -> Iterator[Record]:
    for start in range(after, until, PAGE_RECORDS):
        yield from disk.records(start, min(PAGE_RECORDS, until - start))
        progress(min(start + PAGE_RECORDS, until) - after, until - after)


def backwards(
    disk: Disk, after: int, until: int, progress: Progress = no_progress
) -> Iterator[Record]:
    for end in range(until, after, -PAGE_RECORDS):
        start = max(end - PAGE_RECORDS, after)
        yield from reversed(disk.records(start, end - start))
        progress(until - start, until - after)


def rendered(
    disk: Disk, records: Iterator[Record], show: Callable[[Reader, Record], T]
) -> Iterator[T]:
    """Renders a page at a time, so that slow output never holds a read transaction open."""
    while page := list(islice(records, PAGE_RECORDS)):
        with disk.snapshot() as reader:
            shown = [show(reader, record) for record in page]
        yield from shown


def chosen(
    disk: Disk, wanted: FactFilter, after: int, until: int, tail: int | None = None
) -> Iterator[Record]:
    """Oldest first. With `tail`, only that many of the newest."""
    after = max(after, wanted.about - 1)
    if tail is None:
        return (it for it in between(disk, after, until) if wanted.takes(disk, it))
    seqs = (it.seq for it in backwards(disk, after, until) if wanted.takes(disk, it))
    return map(disk.record, reversed(list(islice(seqs, tail))))
