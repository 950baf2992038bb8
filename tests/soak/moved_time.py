"""A real Host on a moved clock: its date, its waits and its event loop's timers all move."""

import asyncio
import time

from wakeful.embed import Rehearsal

CHILD_POLL_SECONDS = 0.02


class MovedClock:
    """Moving it also moves `time.monotonic`, so it needs a process of its own."""

    def __init__(self, now):
        self.now, start, real = now, now, time.monotonic
        time.monotonic = lambda: real() + self.now - start


class WatchedLoop(asyncio.SelectorEventLoop):
    """A loop that knows whether a thread or a child process is working for it."""

    def __init__(self):
        super().__init__()
        self._jobs, self._children = set(), set()

    def run_in_executor(self, *arguments):
        return self._follow(super().run_in_executor(*arguments))

    async def subprocess_exec(self, *arguments, **options):
        start = self.create_task(super().subprocess_exec(*arguments, **options))
        child, protocol = await self._follow(start)
        self._children.add(child)
        return child, protocol

    def _follow(self, job):
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        return job

    def is_working(self):
        self._children = {it for it in self._children if it.get_returncode() is None}
        return bool(self._jobs or self._children)

    async def wait_for_work(self):
        while self.is_working():
            await (asyncio.wait(self._jobs) if self._jobs else asyncio.sleep(CHILD_POLL_SECONDS))


class MovedHost(Rehearsal):
    """Its clock also stands still during a backup or a compaction, which are quick beside a day."""

    async def _settled(self):
        loop = asyncio.get_running_loop()
        while True:
            due = await super()._settled()
            if not loop.is_working():
                return due
            await loop.wait_for_work()
