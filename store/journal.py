"""The journal of one home: opening it, appending to it and reading it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import lmdb

from ..core.errors import Damage, Mistake
from ..core.record import Commit, Record
from ..core.table import Key, R, Table
from ..core.view import PAGE, Disk
from .codec import FORMAT_VERSION
from .snapshot import Snapshot, Trees
from .writing import write_derived, write_facts

# Address space, not disk: growing the map later would end open transactions.
MAP_BYTES = 1 << 40
MAX_READERS = 4096
# A write that the disk cuts short is reported as EIO.
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)]


class DiskFull(Exception):
    """Nothing of the commit was written, and it can be tried again."""


def journal_folder(home: Path) -> Path:
    return home / "data" / "journal"


class Store(Disk):
    """Each read is a transaction of its own, and any thread may make one."""

    def __init__(self, folder: Path, writable: bool = False) -> None:
        self.folder = folder
        if writable:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not (folder / "data.mdb").exists():
            raise Mistake(f"there is no journal in {folder}; `wakeful serve` starts one")
        try:
            self.env = lmdb.open(
                str(folder),
                map_size=MAP_BYTES,
                readonly=not writable,
                mode=0o600,
                max_readers=MAX_READERS,
                max_dbs=len(Trees._fields),
                readahead=False,
                lib_version=0,
            )
        except lmdb.Error as error:
            raise Mistake(f"the journal cannot be opened: {error}") from None
        try:
            self.trees = self._open_trees(writable)
        except BaseException:
            self.env.close()
            raise

    def _open_trees(self, writable: bool) -> Trees:
        is_new = writable and self.env.info()["last_txnid"] == 0
        if is_new:
            with self.env.begin(write=True) as txn:
                made = Trees(*(self.env.open_db(name.encode(), txn) for name in Trees._fields))
                txn.put(b"format", str(FORMAT_VERSION).encode(), db=made.meta)
        self.env.reader_check()
        try:
            meta = self.env.open_db(b"meta", create=False)
            with self.env.begin() as txn:
                found = int(txn.get(b"format", b"", db=meta))
            if found > FORMAT_VERSION:
                raise Mistake(
                    f"the journal has format {found}, and this Wakeful reads up to"
                    f" {FORMAT_VERSION}; upgrade Wakeful"
                )
            return Trees(*(self.env.open_db(name.encode(), create=False) for name in Trees._fields))
        except (lmdb.Error, ValueError) as error:
            raise Damage("its head", str(error)) from None

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def append(self, commit: Commit) -> None:
        """Returns once all of it is on disk."""
        try:
            with self.env.begin(write=True) as txn:
                to = Snapshot(txn, self.trees)
                write_facts(to, commit)
                write_derived(to, commit)
        except lmdb.Error as error:
            if any(reason in str(error) for reason in _NO_ROOM):
                raise DiskFull(str(error)) from None
            raise

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self.env.begin() as txn:
            yield Snapshot(txn, self.trees)

    def last_seq(self) -> int:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).last_seq()

    def record(self, seq: int) -> Record:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).record(seq)

    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).records(after, limit)

    def get(self, table: Table[R], key: Key) -> R | None:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).get(table, key)

    def live_rows(self, table: Table[R]) -> list[R]:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).live_rows(table)

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).scan(index, after, limit, newest_first)

    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        with self.env.begin() as txn:
            return Snapshot(txn, self.trees).index_names(prefix, after, limit)
