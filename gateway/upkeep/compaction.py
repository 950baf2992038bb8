"""Compacting the journal under a running Host, which waits only for the last few Facts."""

import asyncio
import logging

from ...actors.system import ActorSystem
from ...core.erasure.rows import ERASURES_INDEX
from ...core.errors import Mistake
from ...core.kernel.reader import Reader
from ...store.environment import DATA_FILE
from ...store.lock import Busy
from ...store.replacement import catch_up
from .copying import Copied, copy_in_child
from .heap import return_freed_memory

log = logging.getLogger(__name__)

# Erasures within this time share one compaction, and the rest of the day is left for trying again.
ERASURE_WAIT_SECONDS = 6 * 3600
READERS_WAIT_SECONDS = 600
READERS_POLL_SECONDS = 0.5


def erasure_age(reader: Reader, after: int, now: float) -> float | None:
    """How long ago the first erasure after a `seq` was. A clock put back does not delay it."""
    first = reader.scan(ERASURES_INDEX, after, limit=1)
    return abs(now - reader.record(first[0]).at) if first else None


class Compactor:
    def __init__(self, actors: ActorSystem) -> None:
        self._actors = actors
        self._one_at_a_time = asyncio.Lock()

    def is_due(self) -> bool:
        store = self._actors.store
        age = erasure_age(store, store.compacted_through(), self._actors.now())
        return age is not None and age >= ERASURE_WAIT_SECONDS

    async def compact(self) -> Copied:
        from ...store.maintenance.rewrite import draft_folder, remove_set_aside

        store, home = self._actors.store, self._actors.setup.home.path
        async with self._one_at_a_time:
            if not self._actors.has_room():
                raise Mistake("the Host's disk is full, and a compaction needs room for a copy")
            with draft_folder(store.folder) as target:
                copied = await copy_in_child("copy", home, target)
                remove_set_aside(home)
                loop = asyncio.get_running_loop()
                deadline = loop.time() + READERS_WAIT_SECONDS
                while True:
                    await asyncio.to_thread(catch_up, target / DATA_FILE, store)
                    if not (obstacle := await self._actors.adopt(target / DATA_FILE)):
                        break
                    if not isinstance(obstacle, Busy) or loop.time() > deadline:
                        raise obstacle
                    await asyncio.sleep(READERS_POLL_SECONDS)
        await asyncio.to_thread(return_freed_memory)
        store.damaged.update(copied.lost)
        log.info("compacted the journal")
        return copied
