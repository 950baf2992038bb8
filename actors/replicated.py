"""The actors of a Host that shares its home: they run only while it leads, and under its lease."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import Refusal
from ..core.kernel.operation import Operation
from ..core.kernel.state import State
from ..core.lifecycle.rules import Drain, Stop
from ..core.settings.setup import Setup
from ..core.sources.tables import SOURCES
from ..models.pool import Connect, Pool
from ..store.postgres.lease import Lease
from ..store.postgres.local_copy import LocalCopy
from ..store.recent import Unwritten
from ..tools.builtin.outputs import remove_forgotten
from ..tools.sharing import Sharing
from .base import stop_now
from .call_executor import CallExecutor
from .ingress import Ingress
from .journal import Progress
from .loop_lag import LoopLag
from .messages import Append, Orders
from .system import DRAIN_POLL_SECONDS, ActorSystem

T = TypeVar("T")

AWAY = "the journal's database does not answer"


class LeasedIngress(Ingress):
    """Lets answers and effects go only while no other Host can be leading. A standby's is shut."""

    def __init__(self, actors: ActorSystem, lease: Lease | None) -> None:
        super().__init__(actors.setup.home.settings.door, actors.event_bus, actors.has_room)
        self._lease = lease
        self._held: deque[list[Append]] = deque()

    def submit(self, operation: Operation, key: str = "") -> "asyncio.Future[Any]":
        if self._lease is None or self._lease.ended:
            raise Refusal("unavailable", "this Host does not lead; nothing was recorded")
        if self._lease.is_away:
            raise Refusal("unavailable", f"{AWAY}; nothing was recorded")
        return super().submit(operation, key)

    def _send(self) -> None:
        if self._lease:
            super()._send()
        else:
            self._changes, self._sources = [], []

    def _prepare(self, orders: Orders, unwritten: Unwritten) -> None:
        # An order that is held would otherwise be shown Facts that are not yet on disk.
        if not self._held:
            super()._prepare(orders, unwritten)

    def _deliver(self, group: list[Append]) -> None:
        self._held.append(group)
        self.release()

    def release(self) -> None:
        while self._held and self._lease and self._lease.is_sure():
            super()._deliver(self._held.popleft())


class ReplicatedActors(ActorSystem):
    """It outlasts each epoch, so that open event streams go on through a takeover."""

    store: LocalCopy
    ingress: LeasedIngress

    def __init__(
        self, store: LocalCopy, setup: Setup, connect: Connect, now: Callable[[], float]
    ) -> None:
        super().__init__(store, setup, connect, now)
        self._connect = connect
        self.sharing: Sharing | None = None
        self.ingress = LeasedIngress(self, None)
        self.lag = LoopLag()
        self.is_running = False
        # Outside the Journal actor, whoever writes the copy holds this.
        self.writing = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.ingress = LeasedIngress(self, self.store.lease)
        self.progress = Progress(self.store)
        self.started_after_seq = self.progress.seq
        self._executor = CallExecutor(
            self.ingress, self.event_bus, self.store, Pool(self._connect), self.now
        )
        self._executor.sharing = self.sharing
        self.lag.stop()
        try:
            # A compaction waits for the Journal actor to start, which then takes its copy.
            async with AsyncExitStack() as parts:
                async with self.writing:
                    await parts.enter_async_context(super().running())
                    self.is_running = True
                parts.callback(setattr, self, "is_running", False)
                yield
        finally:
            self.ingress = LeasedIngress(self, None)
            self.progress.is_stuck = False
            self.lag = LoopLag()

    def depose(self, why: str) -> None:
        """Ends every call and command now, without waiting for the services to stop."""
        if self.is_running:
            self.ingress.is_open = False
            self.ingress.give_up(f"this Host no longer leads, since {why}")
            stop_now(self.ingress.inbox)

    async def drain(self) -> None:
        """Lets the steps under way end, for a bounded time, while requests are still taken."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.setup.home.settings.shutdown_seconds):
                while await self.ingress.ask(Drain()):
                    await asyncio.sleep(DRAIN_POLL_SECONDS)

    async def finish(self) -> None:
        """Records a clean stop. `drain` has done the waiting."""
        self.ingress.is_open = False
        with suppress(TimeoutError):
            await self._answer(Stop())

    async def unless_stuck(self, answer: "asyncio.Future[None]") -> None:
        """Nor does it wait for an answer that a deposed leader will never give."""
        ingress = self.ingress
        while not (answer.done() or self.death.done() or self.progress.is_stuck):
            if self.ingress is not ingress:
                return
            await asyncio.wait([answer], timeout=DRAIN_POLL_SECONDS)
        await super().unless_stuck(answer)

    def remove_erased_files(self) -> None:
        """A standby has those that it made while it led, and no effect tells it to remove them."""
        remove_forgotten(self.setup.home.path, self.store)
        self._executor.agents.remove_stale(self.setup.home.path)

    def backlog(self) -> dict[str, int]:
        if self.is_running:
            return super().backlog()
        with self.store.snapshot() as reader:
            by_bot = State(reader, [SOURCES]).agenda.by_bot
        return {bot: agenda.pending for bot, agenda in by_bot.items() if agenda.pending}

    async def adopt(self, copy: Path) -> Exception | None:
        async with self.writing:
            if not self.is_running:
                return await to_its_end(asyncio.to_thread(self.store.adopt, copy))
        return await super().adopt(copy)

    def configure(self, setup: Setup) -> "asyncio.Future[None]":
        if self.is_running:
            return super().configure(setup)
        self.setup, self.ingress.limits = setup, setup.home.settings.door
        done: asyncio.Future[None] = self._loop.create_future()
        done.set_result(None)
        return done


async def to_its_end(work: Awaitable[T]) -> T:
    """Passes a cancellation on only once the work is over, since its thread cannot be stopped."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.gather(task, return_exceptions=True)
