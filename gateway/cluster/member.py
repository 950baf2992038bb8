"""This Host among those of its home: it follows the log, takes over, leads and steps down."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from math import inf
from typing import TypeVar

from msgspec.structs import replace

from ...actors.replicated import AWAY, ReplicatedActors, to_its_end
from ...core.errors import Refusal
from ...store.journal import DiskFull
from ...store.postgres.database import Away, Database
from ...store.postgres.lease import LAPSE_SECONDS, RENEW_SECONDS, Lease, steady
from ...store.postgres.local_copy import Outdated
from ...store.postgres.log import SUCCESSOR_SECONDS, Candidate, Log, LogStanding
from ..site import Closing, Role

log = logging.getLogger(__name__)

T = TypeVar("T")
Parts = Callable[[], AbstractAsyncContextManager[object]]

POLL_SECONDS = 0.1
PRESENCE_SECONDS = 1
# A statement that has had no answer for this long has its connection cut.
ANSWER_SECONDS = 30
SILENCE_SECONDS = 3
# At a handover, requests that are being served get this long to end.
REQUESTS_SECONDS = 2
HANDOVER_SECONDS = 30


class Member:
    def __init__(
        self,
        actors: ReplicatedActors,
        journal: Log,
        candidate: Callable[[], Candidate],
        leading: Parts,
        standing_by: Parts,
    ) -> None:
        """`leading` and `standing_by` run the parts of the Host that go with each role."""
        self._actors, self._log, self._candidate = actors, journal, candidate
        self._leading, self._standing_by = leading, standing_by
        self.standing = journal.standing()
        # A standby's copy stays as it is while this is held.
        self.writing = actors.writing
        # Why this standby cannot follow the log now.
        self.obstacle = ""
        self.is_outdated = False
        # Whether changes are taken here, and how many are being served.
        self.is_serving, self.requests = False, 0
        self.is_stopping = self.has_stopped = False
        self._has_seen_life = False
        self._left_at = 0.0
        self._successor: str | None = None
        self._thread = ThreadPoolExecutor(1, "journal-log")
        self._present_at, self._asked_at = 0.0, inf
        # How many looks at the log have begun, and the number of the last that has ended.
        self._looks = self._looked = 0
        self._is_wanted = asyncio.Event()
        self._news = asyncio.Event()

    @property
    def role(self) -> Role:
        return "leader" if self.lease else "standby"

    @property
    def lease(self) -> Lease | None:
        lease = self._actors.store.lease
        return lease if lease and not lease.has_ended() else None

    @property
    def has_other_leader(self) -> bool:
        standing = self.standing
        return standing.leader not in ("", self._log.host) and not standing.is_vacant

    def trouble(self) -> str:
        if self.is_stopping:
            return "the Host is stopping"
        if lease := self.lease:
            return AWAY if lease.is_away else ""
        if steady() - self._asked_at > SILENCE_SECONDS:
            return AWAY
        return "" if self.is_outdated and self.has_other_leader else self.obstacle

    async def news(self) -> None:
        """Waits for the next look at the log or at the lease, which is never far off."""
        await self._news.wait()

    async def caught_up(self) -> None:
        """Waits until the copy has all that was committed before now, or cannot get it."""
        look = self._looks + 1
        while True:
            if lease := self.lease:
                if self.is_serving and (lease.is_sure() or lease.is_away):
                    return
            elif self._looked >= look or self.has_stopped:
                return
            self._is_wanted.set()
            await self.news()

    async def hand_over(self) -> str:
        """Gives the new leader's URL, once it leads."""
        if not (self.is_serving and (lease := self.lease)):
            raise Refusal("unavailable", "this Host does not lead")
        try:
            standbys = await self._ask(self._log.standbys)
        except Away:
            raise Refusal("unavailable", AWAY) from None
        if not standbys:
            raise Refusal("conflict", "no standby is ready to take over; start another Host first")
        self._successor = standbys[0]
        with suppress(TimeoutError):
            async with asyncio.timeout(
                self._actors.setup.home.settings.shutdown_seconds + HANDOVER_SECONDS
            ):
                while self.standing.epoch <= lease.epoch or not self.standing.leader:
                    await self.news()
        if not self.has_other_leader:
            raise Refusal("unavailable", "the standby did not take over")
        return self.standing.leader_url

    @contextmanager
    def serving_a_change(self) -> Iterator[None]:
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Enters once this Host leads, has caught up with the one that does, or can do neither."""
        task = asyncio.create_task(self._run())
        try:
            while not (task.done() or self.is_serving or self._has_settled()):
                await self.news()
            if task.done():
                task.result()
            task.add_done_callback(self._note_death)
            yield
        finally:
            await self.leave()
            await asyncio.wait([task])
            with suppress(Away):
                await self._ask(self._log.withdraw, LAPSE_SECONDS)
            self._thread.shutdown()

    async def leave(self) -> None:
        """Stops following; or stops leading, in favour of a standby if there is one."""
        self.is_stopping = True
        while not self.has_stopped:
            await self.news()

    def _has_settled(self) -> bool:
        """A leader that was just killed still seems to lead, so a start waits for a renewal.

        It also waits until the leader can know of it, so that a handover may follow at once.
        """
        return bool(
            self.obstacle or (self._present_at and self.has_other_leader and self._has_seen_life)
        )

    def _note_death(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()) and not self._actors.death.done():
            self._actors.death.set_result(error)

    async def _run(self) -> None:
        try:
            while not self._is_over():
                async with self._standing_by():
                    lease = await self._follow()
                if lease:
                    await self._lead(lease)
            # The requests that waited for this Host's last handover go to its successor.
            deadline = self._left_at + SUCCESSOR_SECONDS
            while self._successor and not self.has_other_leader and steady() < deadline:
                await self._look()
                await asyncio.sleep(POLL_SECONDS / 4)
        finally:
            self.is_stopping = self.has_stopped = True
            self._tell()

    def _is_over(self) -> bool:
        return self.is_stopping or self._actors.death.done()

    def _tell(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def _ask(self, work: Callable[[], T], seconds: float = ANSWER_SECONDS) -> T:
        """A connection may have died while it was idle, so a new one gets a second try."""
        if self._log.database.is_connected:
            with suppress(Away):
                return await self._ask_once(work, seconds)
        return await self._ask_once(work, seconds)

    async def _ask_once(self, work: Callable[[], T], seconds: float) -> T:
        loop = asyncio.get_running_loop()
        watchdog = loop.call_later(seconds, self._log.database.cut)
        try:
            return await to_its_end(loop.run_in_executor(self._thread, work))
        finally:
            watchdog.cancel()

    async def _follow(self) -> Lease | None:
        """Follows the log until this Host has the lease, or stops."""
        while not self._is_over():
            self._is_wanted.clear()
            await self._look()
            if self.is_outdated and not self._has_seen_life and self.standing.is_vacant:
                raise Outdated(self._actors.store.last_seq() + 1)
            if self.standing.is_vacant and not self.obstacle:
                with suppress(Away):
                    if lease := await self._ask(self._take_over):
                        return lease
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._is_wanted.wait()
        return None

    async def _look(self) -> None:
        self._looks += 1
        obstacle = cause = ""
        try:
            standing = await self._ask_how_it_stands()
            if standing.renewal != self.standing.renewal:
                self._has_seen_life = True
            self.standing = standing
            await self._catch_up(standing.last_seq)
        except Away as away:
            # The obstacle is shown with no token, and the cause names the database's address.
            obstacle, cause = AWAY, str(away)
        except DiskFull:
            obstacle = "the Host's disk is full"
        except Outdated as outdated:
            obstacle, self.is_outdated = str(outdated), True
        if obstacle and not self.obstacle:
            log.warning("this standby cannot follow the journal: %s", cause or obstacle)
            # Event streams would now be silent. Their clients connect again, and are passed on.
            self._actors.event_bus.publish(Closing())
        elif self.obstacle and not obstacle:
            log.warning("this standby follows the journal again")
        self.obstacle, self._looked = obstacle, self._looks
        self._tell()

    async def _ask_how_it_stands(self) -> LogStanding:
        """A database that is silent counts as away long before its connection is given up."""
        self._asked_at = steady()
        try:
            return await self._ask(self._read_standing, LAPSE_SECONDS)
        finally:
            self._asked_at = inf

    def _read_standing(self) -> LogStanding:
        store, is_new = self._actors.store, not self._log.database.is_connected
        standing = self._log.standing()
        # What answers after a lost connection may be a restored database, or another one.
        if is_new or standing.moved_out or standing.last_seq < store.last_seq():
            store.check_against(self._log, standing)
        is_ready = self._looked and not (self.obstacle or self.is_stopping)
        if is_ready and steady() > self._present_at + PRESENCE_SECONDS:
            self._log.stand_by()
            self._present_at = steady()
        return standing

    async def _catch_up(self, last_seq: int) -> None:
        actors = self._actors
        while (seq := actors.store.last_seq()) < last_seq and not actors.death.done():
            if self.is_outdated:
                raise Outdated(seq + 1)
            async with self.writing:
                commit = await self._ask(lambda: actors.store.follow(self._log, last_seq))
            actors.progress.seq = commit.records[-1].seq
            if commit.erasures:
                actors.remove_erased_files()
            actors.event_bus.notify_commit()

    def _take_over(self) -> Lease | None:
        database, asked_at = Database(self._log.database.settings), steady()
        if not (taken := self._log.take_over(self.standing.epoch, self._candidate())):
            return None
        lease = Lease(database, self._log.home, *taken, asked_at)
        lease.hold()
        self._present_at = 0.0
        self.standing = replace(self.standing, epoch=lease.epoch, leader=self._log.host)
        with suppress(Away):
            self._log.withdraw()
        return lease

    async def _lead(self, lease: Lease) -> None:
        """Taking over is a catch-up, and then an ordinary start."""
        store = self._actors.store
        self._successor, store.lease = None, lease
        keeping = asyncio.create_task(self._keep(lease))
        work = asyncio.create_task(self._work(lease))
        try:
            await asyncio.wait([keeping, work], return_when="FIRST_COMPLETED")
            self.is_serving = False
            if not work.done():
                log.warning("this Host no longer leads, since %s", lease.ended)
                self._actors.depose(lease.ended)
                work.cancel()
            with suppress(asyncio.CancelledError, Away, DiskFull, Outdated):
                await work
        finally:
            await asyncio.to_thread(lease.resign, self._successor or "")
            await asyncio.wait([keeping])
            await asyncio.to_thread(lease.close)
            store.lease, self._left_at = None, steady()
        keeping.result()

    async def _work(self, lease: Lease) -> None:
        await self._catch_up(lease.last_seq)
        actors = self._actors
        async with self._leading():
            log.info("this Host leads, in epoch %d", lease.epoch)
            self.is_serving = True
            self._tell()
            while self._successor is None and not self._is_over():
                await self.news()
            if actors.death.done():
                return
            await actors.drain()
            if self._successor is None:
                with suppress(Away):
                    self._successor = next(iter(await self._ask(self._log.standbys, 1)), "")
            self.is_serving, deadline = False, steady() + REQUESTS_SECONDS
            while self.requests and steady() < deadline:
                await asyncio.sleep(POLL_SECONDS / 20)
            await actors.finish()

    async def _keep(self, lease: Lease) -> None:
        """Renews the lease, and returns when it has ended."""
        loop, renewal = asyncio.get_running_loop(), None
        # The loop's shared threads may all be busy with slow reads.
        thread = ThreadPoolExecutor(1, "journal-lease")
        try:
            while not lease.has_ended():
                is_due = lease.is_away or steady() - lease.renewed_at >= RENEW_SECONDS
                if renewal is None and is_due:
                    renewal = loop.run_in_executor(thread, lease.renew)
                if renewal:
                    await asyncio.wait([renewal], timeout=POLL_SECONDS)
                    if renewal.done():
                        renewal.result()
                        renewal = None
                self._actors.ingress.release()
                if lease.is_away and not lease.is_sure():
                    self._actors.ingress.give_up(AWAY)
                self._tell()
                if not renewal:
                    await asyncio.sleep(POLL_SECONDS)
        finally:
            lease.end("its lease could not be renewed")
            thread.shutdown(wait=False)
