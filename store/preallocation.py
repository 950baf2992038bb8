"""Zeros written past the journal's last page, so that a sync seldom has to record a longer file."""

import os
from contextlib import suppress
from math import inf
from pathlib import Path

import lmdb

from .free_space import AMPLE_BYTES, free_bytes

# A smaller journal is left as it is.
LEAST_FILE_BYTES = 128 << 10
# The file grows by a quarter of its size at a time, up to this many bytes.
MOST_STEP_BYTES = 1 << 20
# With commits this large on average, writing the zeros takes longer than it saves.
LARGE_COMMIT_BYTES = 32 << 10


class Preallocator:
    """Appends zeros to the file. Only the writer calls it, between its transactions."""

    def __init__(self, env: lmdb.Environment, file: Path) -> None:
        self._env, self._file = env, file
        self._page_bytes = env.stat()["psize"]
        self._due_bytes = LEAST_FILE_BYTES
        # What was in use at the last step, and the commits since.
        self._used_bytes, self._commits = inf, 0

    def keep(self) -> None:
        used_bytes = (self._env.info()["last_pgno"] + 1) * self._page_bytes
        self._commits += 1
        if used_bytes < self._due_bytes:
            return
        commit_bytes = (used_bytes - self._used_bytes) / self._commits
        self._used_bytes, self._commits = used_bytes, 0
        step_bytes = min(used_bytes // 4, MOST_STEP_BYTES)
        self._due_bytes = used_bytes + step_bytes
        if commit_bytes > LARGE_COMMIT_BYTES:
            return
        # An error is ignored here, since the commit works without the zeros and reports its own.
        with suppress(OSError), self._file.open("r+b", buffering=0) as file:
            if free_bytes(self._file) > AMPLE_BYTES:
                size_bytes = file.seek(0, os.SEEK_END)
                pages = (self._due_bytes + step_bytes // 4 - size_bytes) // self._page_bytes
                for _ in range(pages):
                    file.write(bytes(self._page_bytes))
