"""Checks for free space before a Source is admitted (rule 26, a full disk)."""

import os
import time
from math import inf
from pathlib import Path

# Room for the commits under way, so that a sender is refused before one of them fails.
RESERVE_BYTES = 256 << 10
AMPLE_BYTES = 1 << 30
AMPLE_SECONDS = 0.1


def free_bytes(path: Path) -> float:
    found = os.statvfs(path)
    # Some file systems report no size at all.
    if not found.f_blocks:
        return inf
    return (found.f_bfree if os.geteuid() == 0 else found.f_bavail) * found.f_frsize


class FreeSpace:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ample_until = 0.0

    def is_left(self) -> bool:
        if time.monotonic() < self._ample_until:
            return True
        free = free_bytes(self._folder)
        if free > AMPLE_BYTES:
            self._ample_until = time.monotonic() + AMPLE_SECONDS
        return free >= RESERVE_BYTES
