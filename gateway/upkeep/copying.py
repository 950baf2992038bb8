"""Copying the journal or the home in another process, without ever filling the journal's disk."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct, json

from ...core.errors import Mistake
from ...store.free_space import free_bytes

FLOOR_BYTES = 16 << 20
# The floor is raised by what the disk could take between two looks at it.
FLOOR_SHARE, MOST_FLOOR_BYTES = 0.1, 256 << 20
LOOK_SECONDS = 0.1


class Copied(Struct, frozen=True):
    facts: int
    # The records whose text was damaged, and is not in the copy.
    lost: list[int]


async def copy_in_child(job: Literal["copy", "backup"], home: Path, target: Path) -> Copied:
    data = home / "data"
    floor_bytes = min(max(free_bytes(data) * FLOOR_SHARE, FLOOR_BYTES), MOST_FLOOR_BYTES)
    shares_the_disk = target.parent.stat().st_dev == data.stat().st_dev
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "wakeful.store.maintenance"),
        *(job, home, target, str(os.getpid())),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    output = asyncio.create_task(child.communicate())
    try:
        while not output.done():
            if shares_the_disk and free_bytes(data) < floor_bytes:
                raise Mistake(f"the disk of {home} has too little room for a copy")
            await asyncio.wait([output], timeout=LOOK_SECONDS)
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        await asyncio.wait([output])
    printed, errors = output.result()
    if child.returncode:
        said = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Mistake(said or f"the copying process ended with status {child.returncode}")
    return json.decode(printed, type=Copied)
