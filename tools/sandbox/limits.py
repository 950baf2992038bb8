"""How much memory, how many processes and how much disk a command may take on this machine."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...core.settings.tools import Sandbox

_MOST_KEPT_BYTES = 1 << 30
_MOST_KEPT_FILES = 20_000
_KEPT_SHARE = 8
# The kernel refuses a process a little past the limit, so that the reaper sees it passed.
_SPARE_PROCESSES = 16
# These hold a container's own limit, with cgroups of version 2 and 1.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes(settings: Sandbox) -> int:
    """The default is half of the machine's, since Java's heap grows to a quarter unasked."""
    return settings.memory_mb << 20 if settings.memory_mb else _machine_bytes() // 2


@cache
def _machine_bytes() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(name).read_text()))
    return min(sizes)


def kept_free(folder: Path, settings: Sandbox) -> list[str]:
    """The reaper's option that keeps bytes and files free on the folder's disk."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return []
    share = min(_MOST_KEPT_BYTES, disk.f_blocks * disk.f_frsize // _KEPT_SHARE)
    kept_bytes = settings.keep_free_mb << 20 if settings.keep_free_mb else share
    kept_files = min(_MOST_KEPT_FILES, disk.f_files // _KEPT_SHARE)
    # Some file systems report no size at all.
    return [f"disk={kept_bytes},{kept_files},{folder}"] if disk.f_blocks else []


def process_limiter(settings: Sandbox) -> list[str]:
    """A prefix for a sandboxed command, under which the kernel stops a fork bomb at once.

    Before Linux 5.14 the limit counted all of the user's processes, and not only the sandbox's.
    """
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [5, 14]:
        return []
    # Dash calls the limit -p, and other shells call it -u.
    script = '{ ulimit -u "$1" || ulimit -p "$1"; } 2>/dev/null; shift; exec "$@"'
    return ["/bin/sh", "-c", script, "sh", str(settings.processes + _SPARE_PROCESSES)]
