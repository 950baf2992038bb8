"""A file that holds room on the journal's disk, for the commits that a full disk must not stop."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .environment import DATA_FILE
from .free_space import free_bytes
from .lock import opened

LEAST_BYTES = 4 << 20
MOST_BYTES = 1 << 30
STEP_BYTES = 64 << 10


class Reserve:
    def __init__(self, journal_folder: Path) -> None:
        self._journal = journal_folder / DATA_FILE
        self._file = journal_folder.parent / "reserve"
        self._lock = threading.Lock()

    def top_up(self) -> None:
        """It takes at most half of what is free, so that it never fills the disk itself."""
        with self._lock, suppress(OSError):
            # Forgetting writes a new copy of each page that it changes.
            wanted = min(max(self._journal.stat().st_size // 4, LEAST_BYTES), MOST_BYTES)
            if (held := self._held()) < wanted - STEP_BYTES:
                self._grow_to(int(min(wanted, (held + free_bytes(self._journal)) / 2)))

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Frees the room for one commit, and takes back what is left before others can."""
        with self._lock:
            held = self._held()
            with suppress(OSError):
                os.truncate(self._file, 0)
            try:
                yield
            finally:
                with suppress(OSError):
                    self._grow_to(int(min(held, free_bytes(self._journal))))

    def _held(self) -> int:
        try:
            return self._file.stat().st_size
        except OSError:
            return 0

    def _grow_to(self, size_bytes: int) -> None:
        with opened(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND) as descriptor:
            if size_bytes > self._held() and hasattr(os, "posix_fallocate"):
                with suppress(OSError):
                    os.posix_fallocate(descriptor, 0, size_bytes)
            # Under a quota the whole size may be refused, and a part of it granted.
            while (missing := size_bytes - self._held()) > 0:
                os.write(descriptor, bytes(min(missing, STEP_BYTES)))
