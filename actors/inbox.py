"""The Inbox actor: puts all changes in one order, and passes what it accepts to the Journal."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any, assert_never

from ..core.engine import Engine
from ..core.kernel.operation import Later
from ..core.kernel.record import Effect
from ..core.lifecycle.rules import Interrupt
from ..core.turns.effects import Cancel, Order
from ..core.turns.outcomes import Outcome
from ..core.turns.tables import TURNS
from .base import LoopActor, OnDeath, Ref, tell
from .journal import Progress
from .messages import Append, Decide, Rebuild, Reply, Tick, Tidy
from .supervisor import Spawn, Supervisor

log = logging.getLogger(__name__)

# The loop's timers miss a change of the clock and a sleep of the machine, so no wait is longer.
MAX_WAIT_SECONDS = 60
LATER_SECONDS = 0.005
# After a commit of fewer records, tidying takes no longer than the Journal takes to wake.
LARGE_COMMIT_RECORDS = 64
# A clock that cannot be set, and that goes on while the machine sleeps.
STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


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
        # A clock that a program supplies moves as that program likes, and is never wrong.
        self._steady_at = time.clock_gettime(STEADY_CLOCK) if now is time.time else None
        self._supervisor = Supervisor(spawn, lambda runner: tell(self.actor_ref, Rebuild(runner)))
        self._answers: list[tuple[Reply, object]] = []
        self._later: list[tuple[Reply, Later]] = []
        # The Turns whose calls have come back since the last commit.
        self._finished: list[int] = []
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = 0.0

    def on_receive(self, message: Decide | Tick | Tidy | Rebuild) -> None:
        engine, now = self._engine, self._now()
        if self._steady_at is not None:
            before, self._steady_at = self._steady_at, time.clock_gettime(STEADY_CLOCK)
            engine.move_to(now, self._steady_at - before)
        match message:
            case Decide():
                for submission in message.submissions:
                    answer = engine.decide(submission.change, now, submission.key)
                    if submission.reply is not None and isinstance(answer, Later):
                        self._later.append((submission.reply, answer))
                    elif submission.reply is not None:
                        self._answers.append((submission.reply, answer))
                    elif isinstance(submission.change, Outcome):
                        self._finished.append(submission.change.turn)
            case Rebuild():
                for turn in self._supervisor.remove_crashed(message.runner):
                    engine.decide(Interrupt(turn), now)
            case Tidy():
                self._progress.tidy()
                self._tidy()
            case Tick():
                pass
            case _:
                assert_never(message)
        if self.actor_inbox.empty():
            self._send(now)

    def _send(self, now: float) -> None:
        engine = self._engine
        commit = engine.settle(now)
        if self._later:
            self._answer_later()
        while engine.landed_late:
            self._finished.append(engine.landed_late.pop())
        is_large = len(commit.records) >= LARGE_COMMIT_RECORDS
        if commit.effects or self._finished:
            orders, others = self._route(commit.effects)
            append = Append(commit, self._answers, orders, others, is_large)
        else:
            append = Append(commit, self._answers, (), (), is_large)
        if commit.records or commit.effects or self._answers:
            tell(self._journal, append)
            self._answers = []
        # The rest comes after the send, so that it overlaps with the waking of the Journal.
        if not is_large:
            self._tidy()
        while engine.faults:
            log.error("a fault was contained", exc_info=engine.faults.pop())
        wait_seconds = self._supervisor.stop_idle()
        if (due := engine.timers.next()) is not None:
            wait_seconds = min(max(due - now, 0), wait_seconds or MAX_WAIT_SECONDS)
        if wait_seconds is not None:
            self._tick_within(wait_seconds)

    def _tidy(self) -> None:
        self._engine.world.synced(self._progress.seq)
        self._supervisor.stop_ended()

    def _answer_later(self) -> None:
        waiting, self._later = self._later, []
        for reply, later in waiting:
            try:
                outcome = later.outcome(self._engine.world)
            except Exception as fault:
                self._engine.faults.append(fault)
                outcome = fault
            if outcome is None:
                self._later.append((reply, later))
                self._tick_within(LATER_SECONDS)
            else:
                self._answers.append((reply, outcome))

    def _tick_within(self, seconds: float) -> None:
        """Arrange a Tick. An earlier one is kept, since each Tick arranges the next."""
        when = self._loop.time() + seconds
        if self._timer:
            if self._timer_at <= when:
                return
            self._timer.cancel()
        self._timer, self._timer_at = self._loop.call_later(seconds, self._tick), when

    def _tick(self) -> None:
        self._timer = None
        tell(self.actor_ref, Tick())

    def _route(self, effects: list[Effect]) -> tuple[list[tuple[Ref, Order]], list[Effect]]:
        """Pair each Order with its actor, and return those pairs and the other effects.

        A Turn that has no call under way any more is released from its actor.
        """
        supervisor, world = self._supervisor, self._engine.world
        flights = world.flights
        cancelled = {it.turn.id for it in effects if type(it) is Cancel}
        for turn in self._finished:
            if turn not in flights and turn not in cancelled:
                row = world.memory[TURNS].get(turn)
                supervisor.release(turn, has_ended=not (row and row.is_live))
        self._finished.clear()
        orders, others = [], []
        for effect in effects:
            if isinstance(effect, Order):
                orders.append((supervisor.runner_for(effect), effect))
                if effect.turn.id not in flights:
                    supervisor.release(effect.turn.id)
            else:
                others.append(effect)
        return orders, others

    def on_failure(self, *failure: Any) -> None:
        super().on_failure(*failure)
        self.on_stop()

    def on_stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._supervisor.stop_all()
