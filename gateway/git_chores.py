"""Does the git work that merge requests are owed, each chore once, and reports how it ended."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..core.engine import explain
from ..core.tickets.chores import ChoreOwed, EndChore, Failed, ListChores
from ..core.tickets.flow_rows import MERGE_REQUESTS, MergeRequest
from ..tools.git_work import GitWork
from .site import Site

log = logging.getLogger(__name__)


class _Chores:
    def __init__(self, site: Site) -> None:
        self._site = site
        # For each merge request: the chore under way, and its task.
        self._running: dict[int, tuple[int, asyncio.Task[None]]] = {}

    def take(self, owed: ChoreOwed) -> None:
        merge = owed.merge
        chore_seq, earlier = self._running.get(merge.id, (0, None))
        if chore_seq < merge.chore_seq:
            task = asyncio.create_task(self._do(merge, earlier))
            self._running[merge.id] = merge.chore_seq, task

    async def _do(self, merge: MergeRequest, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            earlier.cancel()
            await asyncio.wait([earlier])
        try:
            ending = await GitWork(self._site.home, merge).do_chore()
        except Exception as fault:
            log.exception("a fault in the chore %s of merge request %s", merge.chore, merge.id)
            ending = Failed(explain(fault))
        await self._site.door.ask(EndChore(merge.id, merge.chore_seq, ending))
        # The commit that ended the chore is on disk, so nothing says again that it is owed.
        if self._running[merge.id][0] == merge.chore_seq:
            del self._running[merge.id]

    async def close(self) -> None:
        tasks = [task for _, task in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    chores = _Chores(site)
    try:
        with site.feed.listening(ChoreOwed, chores.take):
            if site.disk.live_rows(MERGE_REQUESTS):
                site.door.tell(ListChores())
            yield
    finally:
        await chores.close()
