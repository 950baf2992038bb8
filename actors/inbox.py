"""The Inbox actor: puts all changes in one order, and passes what it accepts to the Journal."""

import logging
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, assert_never

from pykka._envelope import Envelope

from ..core.effects import Cancel, Order
from ..core.engine import Engine
from ..core.record import Commit
from ..core.rules.outcomes import Outcome
from ..core.rules.running import Interrupt
from .base import Actor, OnDeath, Ref, tell
from .crew import IDLE_SECONDS, Crew, Hire
from .journal import Progress
from .messages import Append, Decide, Rebuild, Reply, Tick

log = logging.getLogger(__name__)

# So that a steady stream of changes cannot put off their commit.
MAX_UNSENT_CHANGES = 256
# A wait does not follow the clock when it is set, or when the machine sleeps.
MAX_WAIT_SECONDS = 60


class Mailbox(SimpleQueue[Any]):
    """Gives a Tick when `wait_seconds` pass with no message."""

    wait_seconds: float | None = None

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        try:
            return super().get(timeout=self.wait_seconds)
        except Empty:
            return Envelope(Tick())


class Inbox(Actor):
    actor_inbox: Mailbox

    def __init__(
        self,
        on_death: OnDeath,
        engine: Engine,
        journal: Ref,
        progress: Progress,
        hire: Hire,
        now: Callable[[], float],
    ) -> None:
        super().__init__(on_death)
        self._engine = engine
        self._journal = journal
        self._progress = progress
        self._now = now
        self._crew = Crew(hire, lambda runner: tell(self.actor_ref, Rebuild(runner)))
        self._answers: list[tuple[Reply, object]] = []
        self._landed: list[int] = []
        self._unsent = 0

    @staticmethod
    def _create_actor_inbox() -> Mailbox:
        return Mailbox()

    def on_receive(self, message: Decide | Tick | Rebuild) -> None:
        engine, now = self._engine, self._now()
        engine.world.synced(self._progress.seq)
        match message:
            case Decide():
                for submission in message.submissions:
                    answer = engine.decide(submission.change, now, submission.key)
                    if submission.reply is not None:
                        self._answers.append((submission.reply, answer))
                    elif isinstance(submission.change, Outcome):
                        self._landed.append(submission.change.turn)
                self._unsent += len(message.submissions)
            case Rebuild():
                for turn in self._crew.bury(message.runner):
                    engine.decide(Interrupt(turn), now)
            case Tick():
                pass
            case _:
                assert_never(message)
        if self.actor_inbox.empty() or self._unsent >= MAX_UNSENT_CHANGES:
            self._send(now)

    def _send(self, now: float) -> None:
        engine = self._engine
        commit = engine.settle(now)
        orders = self._orders(commit)
        if commit.records or commit.effects or self._answers:
            tell(self._journal, Append(commit, self._answers, orders))
            self._answers = []
        self._unsent = 0
        while engine.faults:
            log.error("a fault was contained", exc_info=engine.faults.pop())
        # An actor that a commit still has an order for is not stopped: that order may be a Cancel.
        wait_seconds = IDLE_SECONDS if self._progress.is_stuck else self._crew.stop_idle()
        if (due := engine.timers.next()) is not None:
            wait_seconds = min(max(due - now, 0), wait_seconds or MAX_WAIT_SECONDS)
        self.actor_inbox.wait_seconds = wait_seconds

    def _orders(self, commit: Commit) -> list[tuple[Ref, Order]]:
        crew, flights = self._crew, self._engine.world.flights
        cancelled = {it.turn.id for it in commit.effects if isinstance(it, Cancel)}
        for turn in self._landed:
            if turn not in flights and turn not in cancelled:
                crew.release(turn)
        self._landed.clear()
        orders = []
        for order in commit.effects:
            if isinstance(order, Order):
                orders.append((crew.runner_for(order), order))
                if order.turn.id not in flights:
                    crew.release(order.turn.id)
        return orders

    def on_stop(self) -> None:
        self._crew.dismiss()
