"""Does the git work that merge requests are owed, each git job once, and reports the end."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from ..core.engine import explain
from ..core.kernel.world import Change
from ..core.merge_requests.git_jobs import EndGitJob, GitJobFailed, GitJobOwed, ListGitJobs
from ..core.merge_requests.rows import MERGE_REQUESTS, TRIALS, MergeRequest, Trial
from ..core.merge_requests.trials import EndTrial, TrialOwed
from ..tools.git.work import GitWork, TrialWork
from .site import Site
from .tasks import cancel_all

log = logging.getLogger(__name__)
_Work = Callable[[], Awaitable[Change]]


class _GitJobs:
    def __init__(self, site: Site) -> None:
        self._site = site
        # For each merge request or trial: the git job under way, and its task.
        self._running: dict[int, tuple[int, asyncio.Task[None]]] = {}

    def take(self, owed: GitJobOwed) -> None:
        self._start(owed.merge.id, owed.merge.chore_seq, partial(self._work_on, owed.merge))

    def take_trial(self, owed: TrialOwed) -> None:
        self._start(owed.trial.id, owed.trial.job, partial(self._try, owed.trial))

    def _start(self, id: int, job: int, work: _Work) -> None:
        last_job, earlier = self._running.get(id, (0, None))
        if last_job < job:
            self._running[id] = job, asyncio.create_task(self._do(id, job, work, earlier))

    async def _do(self, id: int, job: int, work: _Work, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            earlier.cancel()
            await asyncio.wait([earlier])
        await self._site.ingress.ask(await work())
        # The job's end is on disk, so it cannot be asked for again and can be forgotten.
        if self._running[id][0] == job:
            del self._running[id]

    async def _work_on(self, merge: MergeRequest) -> Change:
        try:
            ending = await GitWork(self._site.home, merge).do_git_job()
        except Exception as fault:
            log.exception("a fault in the git job %s of merge request %s", merge.chore, merge.id)
            ending = GitJobFailed(explain(fault))
        return EndGitJob(merge.id, merge.chore_seq, ending)

    async def _try(self, trial: Trial) -> Change:
        try:
            return await TrialWork(self._site.home, trial).try_target()
        except Exception as fault:
            log.exception("a fault in the trial for Delegation %s", trial.id)
            return EndTrial(trial.id, trial.job, explain(fault))

    async def close(self) -> None:
        await cancel_all([task for _, task in self._running.values()])


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    jobs = _GitJobs(site)
    try:
        with (
            site.event_bus.listening(GitJobOwed, jobs.take),
            site.event_bus.listening(TrialOwed, jobs.take_trial),
        ):
            if any((site.disk.live_rows(MERGE_REQUESTS), site.disk.live_rows(TRIALS))):
                site.ingress.tell(ListGitJobs())
            yield
    finally:
        await jobs.close()
