"""Does the git work that merge requests are owed, each git job once, and reports the end."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..core.engine import explain
from ..core.merge_requests.git_jobs import EndGitJob, Failed, GitJobOwed, ListGitJobs
from ..core.merge_requests.rows import MERGE_REQUESTS, MergeRequest
from ..tools.git.work import GitWork
from .site import Site

log = logging.getLogger(__name__)


class _GitJobs:
    def __init__(self, site: Site) -> None:
        self._site = site
        # For each merge request: the git job under way, and its task.
        self._running: dict[int, tuple[int, asyncio.Task[None]]] = {}

    def take(self, owed: GitJobOwed) -> None:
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
            ending = await GitWork(self._site.home, merge).do_git_job()
        except Exception as fault:
            log.exception("a fault in the git job %s of merge request %s", merge.chore, merge.id)
            ending = Failed(explain(fault))
        await self._site.ingress.ask(EndGitJob(merge.id, merge.chore_seq, ending))
        # The job's end is on disk, so it cannot be asked for again and can be forgotten.
        if self._running[merge.id][0] == merge.chore_seq:
            del self._running[merge.id]

    async def close(self) -> None:
        tasks = [task for _, task in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    jobs = _GitJobs(site)
    try:
        with site.event_bus.listening(GitJobOwed, jobs.take):
            if site.disk.live_rows(MERGE_REQUESTS):
                site.ingress.tell(ListGitJobs())
            yield
    finally:
        await jobs.close()
