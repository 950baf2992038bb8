"""The journal of one home: opening it, appending to it and reading it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Self, TypeVar

import lmdb

from ..core.errors import Damage, Mistake
from ..core.kernel.reader import PAGE, Disk
from ..core.kernel.record import Commit, Record
from ..core.kernel.row import Key, R
from ..core.kernel.table import Table
from ..syncing import sync
from .draft_file import DraftFile, drafting, put_in_place
from .environment import DATA_FILE, LOCK_FILE, explained, is_for_lack_of_room, open_environment
from .formats import FORMAT_VERSION
from .lock import alone, sharing
from .page_checks import END_KEY, check_pages
from .preallocation import Preallocator
from .replacement import begin_replacement, catch_up, finish_after_a_kill, finish_replacement
from .snapshot import COMPACTED_KEY, Snapshot, Trees, Txn
from .stamps import FORMAT_KEY, has_current_rows, readable_format, stamp_format
from .tail import Current, Tail, caught_up
from .upgrade import rebuilt_rows, replace_rows
from .writing import write_checkpoint, write_facts

T = TypeVar("T")
# It is called when a commit has only to wait for the disk, so that other work can use that time.
# It is given the number of waits that the commit still has, this one included.
OnWait = Callable[[int], object]

# How often the writer frees the pages that a killed reader was holding.
READER_CHECK_SECONDS = 1
# Commits wait while the file is replaced, so that waits only for a reader that is opening it.
REPLACE_WAIT_SECONDS = 0.1


class DiskFull(Exception):
    """Nothing of the commit was written, and it can be tried again."""


class Deposed(Exception):
    """This Host no longer leads. The next leader reads whether the commit was written."""


def journal_folder(home: Path) -> Path:
    return home / "data" / "journal"


def require_journal(folder: Path) -> None:
    if (folder / DATA_FILE).exists():
        return
    if (folder / LOCK_FILE).exists():
        raise Mistake(
            f"{folder / DATA_FILE} is gone. Restore a backup, or remove {folder} to start afresh."
        )
    raise Mistake(f"there is no journal in {folder}; `wakeful serve` starts one")


def _create(folder: Path) -> None:
    """Creates the journal atomically, so that an empty file always means damage."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with drafting(folder / "new.mdb"):
        pass
    put_in_place(folder / "new.mdb", folder)
    sync(*folder.absolute().parents[:2])


def check_end(reader: Snapshot) -> None:
    found, expected = reader.last_seq(), int.from_bytes(reader.txn.get(END_KEY, b""))
    if found != expected:
        what = f"the records end at seq {found}, and should end at seq {expected}"
        raise Damage(f"seq {min(found, expected) + 1}", what)


def _format_version(env: lmdb.Environment) -> int:
    meta = env.open_db(b"meta", create=False)
    with env.begin() as txn:
        return readable_format(txn.get(FORMAT_KEY, b"", db=meta))


class Store(Disk):
    """An open journal. Each read is a transaction of its own, and any thread may make one."""

    def __init__(self, folder: Path, writable: bool = False, in_child: bool = False) -> None:
        """`in_child` is for a child process that reads the whole file, and may die of damage.

        It skips the page checks, sees the rows and indexes as the checkpoint has them, and keeps
        the file from being replaced.
        """
        self.folder = folder
        # The `seq` of each damaged text that a read has met.
        self.damaged: set[int] = set()
        self._readers_due = 0.0
        self._writable, self._in_child = writable, in_child
        # The writer keeps its Tail as it commits. A reader replays one for each LMDB transaction.
        self._tail: Tail | None = None
        self._replayed: tuple[int, Tail | None] = 0, None
        self._replaying = threading.Lock()
        self._rebuilt: DraftFile | None = None
        if writable and not any((folder / name).exists() for name in (DATA_FILE, LOCK_FILE)):
            _create(folder)
        require_journal(folder)
        if writable:
            finish_after_a_kill(folder)
        with ExitStack() as parts:
            with ExitStack() as opening:
                (parts if in_child else opening).enter_context(sharing(folder))
                self._open()
            parts.callback(lambda: self.env.close())
            try:
                if not (writable or in_child or self._has_current_rows()):
                    self._rebuilt = parts.enter_context(rebuilt_rows(self.env, self.trees, None))
            except lmdb.Error as error:
                raise explained(error, "opened") from None
            if writable:
                self._start_writing()
            self._parts = parts.pop_all()

    def _open(self) -> None:
        """A file that was open before closes with the last transaction that reads it."""
        file = self.folder / DATA_FILE
        if not (found := file.stat()).st_size:
            raise Damage("seq 1", "the file is truncated; it is empty")
        with ExitStack() as if_failed:
            env = open_environment(self.folder, self._writable, reads_all=self._in_child)
            if_failed.enter_context(env)
            try:
                env.reader_check()
                if not self._in_child:
                    with env.begin():
                        check_pages(file)
                self._format_version = _format_version(env)
                trees = Trees(*(env.open_db(it.encode(), create=False) for it in Trees._fields))
            except lmdb.Error as error:
                raise explained(error, "opened") from None
            if_failed.pop_all()
        self.env, self.trees, self._inode = env, trees, found.st_ino

    def _start_writing(self) -> None:
        self._preallocator = Preallocator(self.env, self.folder / DATA_FILE)
        self._use(self._first_tail(self._format_version))

    def _use(self, tail: Tail) -> None:
        self._tail = tail
        # Other threads take these three at once, so that they never mix two files.
        self._written = self.env, self.trees, tail

    def _has_current_rows(self) -> bool:
        with self.env.begin() as txn:
            return has_current_rows(Snapshot(txn, self.trees))

    def _first_tail(self, format_version: int) -> Tail:
        """Upgrades the journal if it is old, and replays its Tail. A damaged end stops both."""
        try:
            with self.env.begin() as txn:
                reader = Snapshot(txn, self.trees)
                check_end(reader)
                reader.records(max(reader.last_seq() - 1, 0))
                needs_rows = not has_current_rows(reader)
            if needs_rows or format_version < FORMAT_VERSION:
                self._upgrade(needs_rows)
            with self.env.begin() as txn:
                return caught_up(Snapshot(txn, self.trees), None)
        except lmdb.Error as error:
            raise explained(error, "read") from None

    def _upgrade(self, needs_rows: bool) -> None:
        try:
            if needs_rows:
                replace_rows(self.env, self.trees, self.folder)
            else:
                with self.env.begin(write=True) as txn:
                    stamp_format(Snapshot(txn, self.trees))
        except lmdb.Error as error:
            raise explained(error, "upgraded (has its disk room?)") from None

    def _for_reader(self, txn: Txn) -> Snapshot:
        """A snapshot with the journal's rows, or rebuilt ones if another version made those."""
        reader = Snapshot(txn, self.trees)
        if self._rebuilt is None:
            if has_current_rows(reader):
                return reader
            # Another Wakeful has taken the journal over since this reader opened it.
            raise Mistake("the journal was upgraded while it was read; run the command again")
        trees = self._rebuilt.trees._replace(facts=self.trees.facts, meta=self.trees.meta)
        return Snapshot(txn, trees, self._rebuilt.env.begin())

    def close(self) -> None:
        self._parts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def append(
        self, commit: Commit, on_wait: OnWait | None = None, encoded: list[bytes] | None = None
    ) -> None:
        """Returns once all of it is on disk. `encoded` has the records' bytes, if they are made."""
        tail = self._tail
        assert tail
        if tail.is_full_with(commit):
            # If the disk has no room for the checkpoint, the Facts alone may still fit.
            with suppress(DiskFull):
                self._checkpoint(tail, commit, on_wait, encoded)
                return
        self._write(lambda to: write_facts(to, commit, encoded), on_wait)
        tail.add(commit)

    def tidy(self) -> None:
        """Does now what the next append or read would have to do first. Any thread may call it."""
        if self._tail:
            self._tail.changes()

    def is_checkpoint_near(self) -> bool:
        """Whether one of the next few commits would have to write a checkpoint with its Facts."""
        return self._tail is not None and self._tail.is_nearly_full()

    def checkpoint(self, on_wait: OnWait | None = None) -> None:
        """Leave the next start nothing to replay, if there is room."""
        if self._tail and self._tail.seq > self._tail.checkpoint:
            with suppress(DiskFull):
                self._checkpoint(self._tail, Commit(), on_wait)

    def adopt(self, copy: Path) -> Exception | None:
        """Goes on in a compacted copy of the journal. Only the writer calls it, between commits.

        It returns what kept it from that, with nothing changed. After an error that it raises,
        the journal must be opened again.
        """
        with ExitStack() as held:
            try:
                held.enter_context(alone(self.folder, REPLACE_WAIT_SECONDS))
                catch_up(copy, self)
                begin_replacement(copy, self.folder)
            except (Mistake, OSError) as obstacle:
                return obstacle
            finish_replacement(self.folder)
            self._open()
        self._start_writing()
        return None

    def compacted_through(self) -> int:
        """No byte is left of the texts that Facts up to this `seq` erased."""
        return self._read(lambda reader: int.from_bytes(reader.txn.get(COMPACTED_KEY, b"")))

    def has_damaged_text(self, seq: int) -> bool:
        return self._read(lambda reader: reader.damaged_text(seq) is not None)

    def _checkpoint(
        self,
        tail: Tail,
        commit: Commit,
        on_wait: OnWait | None = None,
        encoded: list[bytes] | None = None,
    ) -> None:
        whole = tail.changes().with_commit(commit)
        seq = commit.records[-1].seq if commit.records else tail.seq

        def write(to: Snapshot) -> None:
            if commit.records:
                write_facts(to, commit, encoded)
            write_checkpoint(to, whole, seq)
            tail.ended_by = to.txn.id()

        try:
            self._write(write, on_wait)
        except DiskFull:
            tail.ended_by = inf
            raise
        self._use(Tail(seq))

    def _write(self, write: Callable[[Snapshot], None], on_wait: OnWait | None) -> None:
        try:
            if (now := time.monotonic()) >= self._readers_due:
                self._readers_due = now + READER_CHECK_SECONDS
                self.env.reader_check()
            self._preallocator.keep()
            with self.env.begin(write=True) as txn:
                write(Snapshot(txn, self.trees))
                if on_wait:
                    on_wait(1)
        except lmdb.Error as error:
            if is_for_lack_of_room(error, self.folder / DATA_FILE):
                raise DiskFull(str(error)) from None
            raise explained(error, "written") from None

    def _begin(self) -> Snapshot:
        if not self._writable:
            return self._begin_as_reader()
        env, trees, tail = self._written
        version = tail.version
        txn = env.begin()
        if txn.id() < tail.ended_by:
            return Current(txn, trees, txn, tail, version, self.damaged)
        # A checkpoint has just been written, and its Tail is not yet in use.
        tail = caught_up(Snapshot(txn, trees), None)
        return Current(txn, trees, txn, tail, tail.version, self.damaged)

    def _begin_as_reader(self) -> Snapshot:
        if self._in_child:
            reader = Snapshot(self.env.begin(), self.trees)
            reader.damaged = self.damaged
            return reader
        with self._replaying:
            if (self.folder / DATA_FILE).stat().st_ino != self._inode:
                with sharing(self.folder):
                    self._open()
                self._replayed = 0, None
            txn = self.env.begin()
            reader = self._for_reader(txn)
            id, tail = self._replayed
            if tail is None or id != txn.id():
                tail = caught_up(reader, tail)
                self._replayed = txn.id(), tail
            return Current(txn, reader.trees, reader.rows_txn, tail, tail.version, self.damaged)

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        try:
            reader = self._begin()
            with reader.txn:
                yield reader
        except lmdb.Error as error:
            raise explained(error, "read") from None

    def _read(self, read: Callable[[Snapshot], T]) -> T:
        """`snapshot`, without the cost of a generator."""
        try:
            reader = self._begin()
            with reader.txn:
                return read(reader)
        except lmdb.Error as error:
            raise explained(error, "read") from None

    def last_seq(self) -> int:
        return self._read(lambda reader: reader.last_seq())

    def record(self, seq: int) -> Record:
        return self._read(lambda reader: reader.record(seq))

    def records(self, after: int = 0, limit: int = PAGE) -> list[Record]:
        return self._read(lambda reader: reader.records(after, limit))

    def get(self, table: Table[R], key: Key) -> R | None:
        return self._read(lambda reader: reader.get(table, key))

    def live_rows(self, table: Table[R]) -> list[R]:
        return self._read(lambda reader: reader.live_rows(table))

    def scan(
        self, index: str, after: int = 0, limit: int = PAGE, newest_first: bool = False
    ) -> list[int]:
        return self._read(lambda reader: reader.scan(index, after, limit, newest_first))

    def index_names(self, prefix: str, after: str = "", limit: int = PAGE) -> list[str]:
        return self._read(lambda reader: reader.index_names(prefix, after, limit))
