"""The outside agents that are at work. Each is ended as soon as the journal says so."""

import asyncio
import importlib
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.agents.settings import NO_SDK
from ..core.agents.tools import NOT_DELIVERED
from ..core.budgets.prices import price_of
from ..core.kernel.reader import Disk
from ..core.prompt import ModelError, Usage
from ..core.transcripts.transcript import Item
from ..core.turns.effects import AskModel
from ..core.turns.outcomes import Outcome, RecordAnswer, RecordTrouble
from ..core.turns.rows import Turn
from ..core.turns.tables import TURNS
from ..tools.agents.folders import AgentFolder, folders_in
from ..tools.base import TurnWorkplace
from .event_bus import EventBus

if TYPE_CHECKING:
    from ..tools.agents.session import AgentSession

log = logging.getLogger(__name__)


class AgentCalls:
    def __init__(self, event_bus: EventBus, disk: Disk, now: Callable[[], float]) -> None:
        self._event_bus = event_bus
        self._disk = disk
        self._now = now
        # By Assignment. The lock is held while its session is opened, or its folder removed.
        self._sessions: dict[int, AgentSession] = {}
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[None]] = set()

    async def take_step(
        self, order: AskModel, place: TurnWorkplace, items: Sequence[Item], seq: int
    ) -> Outcome:
        """`items` is the transcript, as it was at the record `seq`."""
        turn, session = order.turn, None
        try:
            session = await self._session_for(order, place, seq)
            try:
                answer = await session.next_answer(place, order.kit.prompt.system, items)
            except BaseException:
                session.stop()
                raise
        except TimeoutError:
            failure = ModelError("passing", "the agent said nothing for its `timeout_seconds`")
        except OSError as error:
            failure = ModelError("lasting", f"the agent's files could not be written: {error}")
        except ModelError as error:
            failure = error
        else:
            usage = session.meter.take_usage()
            money = session.meter.take_money(price_of(usage, session.settings.prices, self._now()))
            return RecordAnswer(turn.id, order.flight, turn.asking, usage, money, answer)
        usage = session.meter.take_usage() if session else Usage()
        return RecordTrouble(turn.id, order.flight, failure.trouble, str(failure), usage=usage)

    async def allow(self, turn: Turn) -> object:
        session = self._sessions.get(turn.assignment)
        if session is None or session.turn != turn.id:
            return NOT_DELIVERED
        try:
            return await session.allow()
        except asyncio.CancelledError:
            session.stop()
            raise

    def remove_stale(self, home: Path) -> None:
        """Remove the sessions that hold forgotten text, or whose work is over."""
        if folders := folders_in(home):
            self._spawn(self._remove_each(folders))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        closing = [session.close() for session in self._sessions.values()]
        await asyncio.gather(*self._tasks, *closing, return_exceptions=True)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _session_for(self, order: AskModel, place: TurnWorkplace, seq: int) -> "AgentSession":
        turn, settings = order.turn, order.home.settings.models[order.turn.asking]
        async with self._locks[turn.assignment]:
            await self._remove_if_stale(AgentFolder(place.home.path, turn.assignment))
            session = self._sessions.get(turn.assignment)
            if session and (session.turn, session.settings) == (turn.id, settings):
                return session
            await self._end(turn.assignment)
            try:
                await asyncio.to_thread(importlib.import_module, "acp")
            except ImportError:
                raise ModelError("lasting", NO_SDK) from None
            from ..tools.agents.session import AgentSession

            session = self._sessions[turn.assignment] = AgentSession(place, settings, seq)
            self._spawn(self._follow(session, turn.assignment, place.home.path))
            return session

    async def _end(self, assignment: int) -> None:
        if session := self._sessions.get(assignment):
            await session.close()
            del self._sessions[assignment]

    async def _remove_each(self, folders: list[AgentFolder]) -> None:
        for folder in folders:
            try:
                async with self._locks[folder.assignment]:
                    await self._remove_if_stale(folder)
            except OSError as error:
                log.warning("an agent's session files could not be removed: %s", error)
            await asyncio.sleep(0)

    async def _remove_if_stale(self, folder: AgentFolder) -> None:
        if folder.is_stale(self._disk):
            await self._end(folder.assignment)
            await asyncio.to_thread(folder.remove)

    async def _follow(self, session: "AgentSession", assignment: int, home: Path) -> None:
        """An agent goes on by itself between steps, so a held or ended Turn must reach it here."""
        loop, deadline = asyncio.get_running_loop(), None
        with self._event_bus.commit_event() as committed:
            while self._sessions.get(assignment) is session:
                committed.clear()
                turn = self._disk.need(TURNS, session.turn)
                if not turn.is_live:
                    break
                if turn.hold in ("approval", "slot"):
                    deadline = deadline or loop.time() + session.agent.wait_seconds
                else:
                    deadline = None
                is_overdue = deadline is not None and loop.time() >= deadline
                if is_overdue or turn.hold in ("paused", "budget"):
                    session.stop()
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(None if is_overdue else deadline):
                        await committed.wait()
        async with self._locks[assignment]:
            if self._sessions.get(assignment) is session:
                await self._end(assignment)
        self.remove_stale(home)
