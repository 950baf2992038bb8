"""The checks that come before LMDB reads a page: it answers a truncated file with SIGBUS.

They read the two heads and the list of free pages, so their time does not follow history.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..core.errors import Damage

# The `seq` of the last Fact. It is in LMDB's root page, which every commit writes anyway.
END_KEY = b"end"

# LMDB 0.9 on a 64-bit machine: MDB_meta after a page's header, MDB_page and MDB_node.
_HEAD = struct.Struct("=40xI36xQ40xQQQ")
_PAGE = struct.Struct("=10xHH2x")
_NODE = struct.Struct("=IHH")
_NUMBER = struct.Struct("=Q")
_BRANCH_PAGE = _BIG_NODE = 1
_NO_PAGE = 2**64 - 1
_MAX_PAGE_BYTES = 1 << 15


class _Head(NamedTuple):
    page_bytes: int
    free_root: int
    root: int
    last_page: int
    commit: int


def check_pages(path: Path) -> None:
    """Beside a writer, call it inside a read transaction, so that no page is used again."""
    with _reading(path) as pages:
        pages.check_length()
        pages.check_last_commit()


def check_last_commit(path: Path) -> None:
    with _reading(path) as pages:
        pages.check_last_commit()


@contextmanager
def _reading(path: Path) -> Iterator["_Pages"]:
    with path.open("rb", buffering=0) as file:
        try:
            yield _Pages(file)
        except (struct.error, ValueError, OverflowError):
            size = path.stat().st_size
            what = f"the file is truncated or garbled; it has {size:,} bytes"
            raise Damage(path.name, what) from None


class _Pages:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        first = self._head(0)
        self._page_bytes = first.page_bytes
        if not _HEAD.size < first.page_bytes <= _MAX_PAGE_BYTES:
            raise ValueError
        heads = first, self._head(first.page_bytes)
        self._older, self._newer = sorted(heads, key=lambda head: head.commit)
        # After the heads: a writer makes the file longer before it writes one.
        self._count = os.fstat(file.fileno()).st_size // first.page_bytes

    def _head(self, offset: int) -> _Head:
        return _Head(*_HEAD.unpack(os.pread(self._file.fileno(), _HEAD.size, offset)))

    def check_length(self) -> None:
        # LMDB does not write a page that one commit both took and freed, so a whole file can
        # end before its last page.
        absent = self._newer.last_page + 1 - self._count
        if absent > 0 and absent != len({it for it in self._free() if it >= self._count}):
            raise ValueError

    def check_last_commit(self) -> None:
        """LMDB takes the head with the higher commit number, which has no checksum."""
        end = self._end(self._newer)
        try:
            hidden = self._end(self._older)
        except (struct.error, ValueError):
            return  # Nothing reads the commit before the last.
        if hidden > end:
            raise Damage(f"seq {end + 1}", "the file's head has lost the last commit")

    def _end(self, head: _Head) -> int:
        return int.from_bytes(dict(self._items(head.root)).get(END_KEY, b""))

    def _free(self) -> Iterator[int]:
        for _, numbers in self._items(self._newer.free_root):
            (count,) = _NUMBER.unpack_from(numbers)
            yield from memoryview(numbers)[8 : 8 + 8 * min(count, len(numbers) // 8 - 1)].cast("Q")

    def _items(self, root: int) -> Iterator[tuple[bytes, bytes]]:
        seen, waiting = {_NO_PAGE}, [root]
        while waiting:
            if (number := waiting.pop()) in seen:
                continue
            seen.add(number)
            page = self._read(number, self._page_bytes)
            kind, lower = _PAGE.unpack_from(page)
            for (place,) in struct.iter_unpack("=H", page[_PAGE.size : lower]):
                size, flags, key_bytes = _NODE.unpack_from(page, place)
                value = place + _NODE.size + key_bytes
                key = page[place + _NODE.size : value]
                if kind & _BRANCH_PAGE:
                    waiting.append(size | flags << 32)
                elif flags & _BIG_NODE:
                    (first,) = _NUMBER.unpack_from(page, value)
                    yield key, self._read(first, _PAGE.size + size)[_PAGE.size :]
                else:
                    yield key, page[value : value + size]

    def _read(self, number: int, size: int) -> bytes:
        offset = number * self._page_bytes
        if offset + size > self._count * self._page_bytes:
            raise ValueError
        return os.pread(self._file.fileno(), size, offset)
