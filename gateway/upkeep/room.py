"""What takes the room in a home. A measurement walks every file, so it is shared and reused."""

import os
import shutil
import threading
import time
from contextlib import suppress

from msgspec import Struct

from ...core.settings.home import Home
from .backups import folder_for

FRESH_SECONDS = 5
# A slow measurement is reused for this many times as long as it took.
REUSE_FACTOR = 200
WAIT_SECONDS = 0.5


class Room(Struct, frozen=True):
    free_bytes: int
    # By part of the home, largest first. It is empty until the first measurement ends.
    used_bytes: dict[str, int]


class RoomMeter:
    def __init__(self) -> None:
        self._used_bytes: dict[str, int] = {}
        self._fresh_until = 0.0
        self._measuring = threading.Lock()

    def read(self, home: Home) -> Room:
        """It may wait a moment, so call it in a thread."""
        if time.monotonic() >= self._fresh_until and self._measuring.acquire(blocking=False):
            thread = threading.Thread(target=self._measure, args=(home,), daemon=True)
            thread.start()
            thread.join(WAIT_SECONDS)
        return Room(shutil.disk_usage(home.data).free, self._used_bytes)

    def _measure(self, home: Home) -> None:
        began = time.monotonic()
        try:
            self._used_bytes = used_bytes(home)
        finally:
            now = time.monotonic()
            self._fresh_until = now + max(FRESH_SECONDS, (now - began) * REUSE_FACTOR)
            self._measuring.release()


def used_bytes(home: Home) -> dict[str, int]:
    parts = {profile.workspace: "workspaces" for profile in home.profiles.values()}
    parts |= {str(home.path / name): name for name in ("clones", "memory", "workspaces")}
    parts |= {str(home.data / name): name for name in ("journal", "outputs", "reserve")}
    parts[str(folder_for(home))] = "backups"
    used: dict[str, int] = {}
    waiting = [(str(home.path), "other")]
    while waiting:
        folder, outer = waiting.pop()
        # Bots go on writing meanwhile, and may have made a folder unreadable.
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                part = parts.get(entry.path, outer)
                with suppress(OSError):
                    size_bytes = entry.stat(follow_symlinks=False).st_blocks * 512
                    used[part] = used.get(part, 0) + size_bytes
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append((entry.path, part))
    return dict(sorted(used.items(), key=lambda it: -it[1]))
