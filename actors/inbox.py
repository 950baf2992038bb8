"""The Inbox actor: puts all changes in one order, and passes what it accepts to the Journal."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, assert_never

from ..core.engine import Engine
from ..core.lifecycle.rules import Interrupt
from ..core.turns.effects import Cancel, Order
from ..core.turns.outcomes import Outcome
from .base import LoopActor, OnDeath, Ref, tell
from .journal import Progress
from .messages import Append, Decide, Rebuild, Reply, Tick
from .supervisor import Spawn, Supervisor

log = logging.getLogger(__name__)

# A wait does not follow the clock when it is set, or when the machine sleeps.
MAX_WAIT_SECONDS = 60


class InboxActor(LoopActor):
    def __init__(
        self,
        on_death: OnDeath,
        engine: Engine,
        journal: Ref,
        progress: Progress,
        spawn: Spawn,
        now: Callable[[], float],
    ) -> None:
        super().__init__(on_death)
        self._engine = engine
        self._journal = journal
        self._progress = progress
        self._now = now
        self._supervisor = Supervisor(spawn, lambda runner: tell(self.actor_ref, Rebuild(runner)))
        self._answers: list[tuple[Reply, object]] = []
        self._landed: list[int] = []
        self._loop = asyncio.get_running_loop()
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = 0.0

    def on_receive(self, message: Decide | Tick | Rebuild) -> None:
        engine, now = self._engine, self._now()
        match message:
            case Decide():
                for submission in message.submissions:
                    answer = engine.decide(submission.change, now, submission.key)
                    if submission.reply is not None:
                        self._answers.append((submission.reply, answer))
                    elif isinstance(submission.change, Outcome):
                        self._landed.append(submission.change.turn)
            case Rebuild():
                for turn in self._supervisor.remove_crashed(message.runner):
                    engine.decide(Interrupt(turn), now)
            case Tick():
                pass
            case _:
                assert_never(message)
        if self.actor_inbox.empty():
            self._send(now)

    def _send(self, now: float) -> None:
        engine = self._engine
        commit = engine.settle(now)
        append = Append(commit, self._answers, [], [])
        if commit.effects or self._landed:
            self._address(append)
        if commit.records or commit.effects or self._answers:
            tell(self._journal, append)
            self._answers = []
        # From here on, the Journal's thread is waking.
        engine.world.synced(self._progress.seq)
        while engine.faults:
            log.error("a fault was contained", exc_info=engine.faults.pop())
        wait_seconds = self._supervisor.stop_idle()
        if (due := engine.timers.next()) is not None:
            wait_seconds = min(max(due - now, 0), wait_seconds or MAX_WAIT_SECONDS)
        if wait_seconds is not None:
            self._tick_within(wait_seconds)

    def _tick_within(self, seconds: float) -> None:
        """An earlier alarm stands, since a Tick that finds nothing due sets the next."""
        when = self._loop.time() + seconds
        if self._alarm:
            if self._alarm_at <= when:
                return
            self._alarm.cancel()
        self._alarm, self._alarm_at = self._loop.call_later(seconds, self._tick), when

    def _tick(self) -> None:
        self._alarm = None
        tell(self.actor_ref, Tick())

    def _address(self, append: Append) -> None:
        """Give each order its actor, and free those that have no flight now."""
        supervisor, flights, effects = (
            self._supervisor,
            self._engine.world.flights,
            append.commit.effects,
        )
        cancelled = {it.turn.id for it in effects if type(it) is Cancel}
        for turn in self._landed:
            if turn not in flights and turn not in cancelled:
                supervisor.release(turn)
        self._landed.clear()
        for effect in effects:
            if isinstance(effect, Order):
                append.orders.append((supervisor.runner_for(effect), effect))
                if effect.turn.id not in flights:
                    supervisor.release(effect.turn.id)
            else:
                append.effects.append(effect)

    def on_failure(self, *failure: Any) -> None:
        super().on_failure(*failure)
        self.on_stop()

    def on_stop(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._supervisor.dismiss()
