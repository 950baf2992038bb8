"""Zeros written past the journal's last page, so that a sync seldom has to record a longer file."""

import os
from contextlib import suppress
from pathlib import Path

import lmdb

from .free_space import AMPLE_BYTES, free_bytes

# A smaller journal is left as it is.
LEAST_FILE_BYTES = 128 << 10
# The file grows by a quarter of its size at a time, up to this many bytes.
MOST_STEP_BYTES = 1 << 20


class Preallocator:
    """Appends zeros to the file. Only the writer calls it, between its transactions."""

    def __init__(self, env: lmdb.Environment, file: Path) -> None:
        self._env, self._file = env, file
        self._page_bytes = env.stat()["psize"]
        self._due_bytes = LEAST_FILE_BYTES

    def keep(self) -> None:
        used_bytes = (self._env.info()["last_pgno"] + 1) * self._page_bytes
        if used_bytes < self._due_bytes:
            return
        step_bytes = min(used_bytes // 4, MOST_STEP_BYTES)
        self._due_bytes = used_bytes + step_bytes
        # An error is ignored here, since the commit works without the zeros and reports its own.
        with suppress(OSError), self._file.open("r+b", buffering=0) as file:
            if free_bytes(self._file) > AMPLE_BYTES:
                size_bytes = file.seek(0, os.SEEK_END)
                pages = (self._due_bytes + step_bytes // 4 - size_bytes) // self._page_bytes
                for _ in range(pages):
                    file.write(bytes(self._page_bytes))
