"""Starting the actors in order, and stopping them in reverse."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from .. import __version__
from ..core.engine import Engine
from ..core.rows import Turn
from ..core.rules.running import Drain, Reconfigure, Start, Stop
from ..core.setup import Setup
from ..core.world import Change
from ..models.pool import Connect, Pool
from ..store.journal import Store
from ..store.room import Room
from .assignment import Assignment
from .base import Ref, stop_now, tell
from .door import Door
from .errands import Errands
from .feed import Feed
from .inbox import Inbox
from .journal import Journal, Progress
from .orchestrator import Orchestrator
from .policy import Policy

DRAIN_POLL_SECONDS = 0.02
LAST_COMMIT_SECONDS = 2


class Cast:
    """The running actors, as the event loop sees them."""

    def __init__(
        self, store: Store, setup: Setup, connect: Connect, now: Callable[[], float]
    ) -> None:
        self.store = store
        self.setup = setup
        self.now = now
        self.feed = Feed()
        self.progress = Progress(store)
        self.started_at, self.started_after_seq = now(), self.progress.seq
        self._room = Room(store.folder)
        self.door = Door(setup.home.settings.door, self.feed, self.has_room)
        self._loop = asyncio.get_running_loop()
        # Gets the error if Policy, the Inbox or the Journal dies. The Host must then exit.
        self.death: asyncio.Future[BaseException] = self._loop.create_future()
        self._errands = Errands(self.door, self.feed, store, Pool(connect))

    def has_room(self) -> bool:
        return not self.progress.is_stuck and self._room.is_left()

    def backlog(self) -> dict[str, int]:
        """Each bot's pending Sources, without the silent ones."""
        return {bot: desk.pending for bot, desk in self._desks.copy().items() if desk.pending}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        door, now = self.door, self.now
        engine = Engine(self.store, self.setup, now())
        self._desks = engine.world.agenda.desks
        journal = Journal.start(self._died, self.store, self.progress, door)
        door.inbox = Inbox.start(self._died, engine, journal, self.progress, self._hire, now)
        door.policy = Policy.start(self._died, door.inbox, self.setup.home, now)
        try:
            yield
        finally:
            door.is_open = False
            # With no await, so that no cancellation leaves an actor at work on a closed store.
            stop_now(door.policy)
            stop_now(door.inbox)
            journal.stop()
            door.give_up("the Host has stopped")
            await self._errands.close()

    async def begin(self, paused: bool) -> None:
        """Serve what is owed, and open the door."""
        self.door.is_open = True
        started = self.door.ask(Start(__version__, paused))
        # On a full disk the Host still starts, to be read and to go on when there is room.
        while not (started.done() or self.death.done() or self.progress.is_stuck):
            await asyncio.wait([started, self.death], timeout=0.1, return_when="FIRST_COMPLETED")
        if started.done():
            started.result()

    def configure(self, setup: Setup) -> "asyncio.Future[None]":
        self.setup, self.door.limits = setup, setup.home.settings.door
        tell(self.door.policy, setup.home)
        return self.door.ask(Reconfigure(setup))

    async def finish(self) -> None:
        """Let the steps under way end, for a bounded time, and record a clean stop."""
        self.door.is_open = False
        deadline = time.monotonic() + self.setup.home.settings.shutdown_seconds
        with suppress(TimeoutError):
            while await self._answer(Drain()) and time.monotonic() < deadline:
                await asyncio.sleep(DRAIN_POLL_SECONDS)
            await self._answer(Stop())

    async def _answer(self, change: Change) -> object:
        async with asyncio.timeout(0 if self.death.done() else LAST_COMMIT_SECONDS):
            return await self.door.ask(change)

    def _hire(self, turn: Turn, on_crash: Callable[[Ref], None]) -> Ref:
        if turn.assignment:
            return Assignment.start(turn.assignment, on_crash, self.progress, self._errands)
        return Orchestrator.start(turn.bot, on_crash, self.progress, self._errands)

    def _died(self, error: BaseException) -> None:
        def note() -> None:
            if not self.death.done():
                self.death.set_result(error)
            self.door.is_open = False
            self.door.give_up("the Host has to stop")

        self._loop.call_soon_threadsafe(note)
