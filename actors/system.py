"""Starting the actors in order, and stopping them in reverse."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent import futures
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.engine import Engine
from ..core.erasure.forgetting import Erased
from ..core.kernel.world import Change
from ..core.lifecycle.rules import Drain, Reconfigure, Start, Stop
from ..core.settings.setup import Setup
from ..core.turns.rows import Turn
from ..models.pool import Connect, Pool
from ..store.free_space import FreeSpace
from ..store.journal import Store
from ..store.reserve import Reserve
from .assignment import AssignmentActor
from .base import Ref, stop_now, tell
from .call_executor import CallExecutor
from .event_bus import EventBus
from .inbox import InboxActor
from .ingress import Ingress
from .journal import JournalActor, Progress
from .loop_lag import LoopLag
from .messages import Adopt, UseHome
from .orchestrator import OrchestratorActor
from .policy import PolicyActor

DRAIN_POLL_SECONDS = 0.02
LAST_COMMIT_SECONDS = 2


class ActorSystem:
    """The running actors, as the event loop sees them."""

    def __init__(
        self, store: Store, setup: Setup, connect: Connect, now: Callable[[], float]
    ) -> None:
        self.store = store
        self.setup = setup
        self.now = now
        self.event_bus = EventBus(lambda fault: self.ingress.tell(fault))
        self.progress = Progress(store)
        self.started_at, self.started_after_seq = now(), self.progress.seq
        self._free_space = FreeSpace(store.folder)
        self.reserve = Reserve(store.folder)
        self.ingress = Ingress(setup.home.settings.door, self.event_bus, self.has_room)
        self._loop = asyncio.get_running_loop()
        # Gets the error if Policy, the Inbox or the Journal dies. The Host must then exit.
        self.death: asyncio.Future[BaseException] = self._loop.create_future()
        self._executor = CallExecutor(self.ingress, self.event_bus, store, Pool(connect), now)

    def has_room(self) -> bool:
        return not self.progress.is_stuck and self._free_space.is_left()

    def backlog(self) -> dict[str, int]:
        """Count each bot's pending Sources, leaving out the silent ones."""
        return {
            bot: bot_agenda.pending
            for bot, bot_agenda in self._by_bot.copy().items()
            if bot_agenda.pending
        }

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        ingress, now = self.ingress, self.now
        engine = Engine(self.store, self.setup, now())
        self._by_bot = engine.world.agenda.by_bot
        journal = JournalActor.start(self._died, self.store, self.progress, ingress, self.reserve)
        self._journal = journal
        ingress.inbox = InboxActor.start(
            on_death=self._died,
            engine=engine,
            journal=journal,
            progress=self.progress,
            spawn=self._spawn,
            now=now,
        )
        ingress.policy = PolicyActor.start(self._died, ingress.inbox, self.setup.home, now)
        self.lag = LoopLag()
        agents, home = self._executor.agents, self.setup.home.path
        agents.remove_stale(home)
        try:
            with self.event_bus.listening(Erased, lambda _: agents.remove_stale(home)):
                yield
        finally:
            self.lag.stop()
            ingress.is_open = False
            # These stop with no await, so a cancellation cannot leave one using a closed store.
            stop_now(ingress.policy)
            stop_now(ingress.inbox)
            journal.stop()
            ingress.give_up("the Host has stopped")
            await self._executor.close()

    async def begin(self, paused: bool) -> None:
        """Open the Ingress and record the start, which resumes all unfinished work."""
        self.ingress.is_open = True
        # On a full disk the Host still starts, to be read and to go on when there is room.
        await self.unless_stuck(self.ingress.ask(Start(__version__, paused)))

    async def unless_stuck(self, answer: "asyncio.Future[None]") -> None:
        """Waits for an answer, but not for room on a full disk."""
        either: list[asyncio.Future[Any]] = [answer, self.death]
        while not (answer.done() or self.death.done() or self.progress.is_stuck):
            await asyncio.wait(either, timeout=0.1, return_when="FIRST_COMPLETED")
        if answer.done():
            answer.result()

    async def adopt(self, copy: Path) -> Exception | None:
        """Has the Journal go on in a compacted copy. Gives what prevented that, if anything."""
        reply: futures.Future[Exception | None] = futures.Future()
        tell(self._journal, Adopt(copy, reply))
        return await asyncio.wrap_future(reply)

    def configure(self, setup: Setup) -> "asyncio.Future[None]":
        self.setup, self.ingress.limits = setup, setup.home.settings.door
        tell(self.ingress.policy, UseHome(setup.home))
        return self.ingress.ask(Reconfigure(setup))

    async def finish(self) -> None:
        """Let the steps under way end, for a bounded time, and record a clean stop."""
        self.ingress.is_open = False
        deadline = time.monotonic() + self.setup.home.settings.shutdown_seconds
        with suppress(TimeoutError):
            while await self._answer(Drain()) and time.monotonic() < deadline:
                await asyncio.sleep(DRAIN_POLL_SECONDS)
            await self._answer(Stop())

    async def _answer(self, change: Change) -> object:
        async with asyncio.timeout(0 if self.death.done() else LAST_COMMIT_SECONDS):
            return await self.ingress.ask(change)

    def _spawn(self, turn: Turn, on_crash: Callable[[Ref], None]) -> Ref:
        if turn.assignment:
            return AssignmentActor.start(turn.assignment, on_crash, self.progress, self._executor)
        return OrchestratorActor.start(turn.bot, on_crash, self.progress, self._executor)

    def _died(self, error: BaseException) -> None:
        def note() -> None:
            if not self.death.done():
                self.death.set_result(error)
            self.ingress.is_open = False
            self.ingress.give_up("the Host has to stop")

        self._loop.call_soon_threadsafe(note)
