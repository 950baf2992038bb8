"""Rule 26: whether the disk has room, asked before a Source is taken in."""

import os
import time
from pathlib import Path

# Room for the commits under way, so that a sender is refused before one of them fails.
RESERVE_BYTES = 256 << 10
AMPLE_BYTES = 1 << 30
AMPLE_SECONDS = 0.1


class Room:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._ample_until = 0.0

    def is_left(self) -> bool:
        if time.monotonic() < self._ample_until:
            return True
        found = os.statvfs(self._folder)
        free_bytes = (found.f_bfree if os.geteuid() == 0 else found.f_bavail) * found.f_frsize
        if free_bytes > AMPLE_BYTES:
            self._ample_until = time.monotonic() + AMPLE_SECONDS
        # Some file systems report no size at all.
        return free_bytes >= RESERVE_BYTES or not found.f_blocks
