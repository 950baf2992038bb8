"""The Orchestrator and Assignment actors that exist now. Only the Inbox starts and stops them."""

import time
from collections.abc import Callable

from ..core.effects import Order
from ..core.rows import Turn
from .base import Ref, stop_now

IDLE_SECONDS = 2.0

Hire = Callable[[Turn, Callable[[Ref], None]], Ref]
# A bot's name, or an Assignment's id.
Post = str | int


class Crew:
    def __init__(self, hire: Hire, on_crash: Callable[[Ref], None]) -> None:
        self._hire = hire
        self._on_crash = on_crash
        # By Turn: who has its flight.
        self._busy: dict[int, tuple[Post, Ref]] = {}
        # Since when each has been idle, the longest first.
        self._idle_orchestrators: dict[Post, tuple[Ref, float]] = {}
        self._idle_assignments: dict[Post, tuple[Ref, float]] = {}

    def runner_for(self, order: Order) -> Ref:
        turn = order.turn
        if turn.id not in self._busy:
            self._busy[turn.id] = turn.assignment or turn.bot, self._find(turn)
        return self._busy[turn.id][1]

    def _find(self, turn: Turn) -> Ref:
        idle = self._idle_assignments if turn.assignment else self._idle_orchestrators
        if found := idle.pop(turn.assignment or turn.bot, None):
            return found[0]
        if turn.assignment and idle:
            # An idle Assignment's actor takes up another, which saves starting one.
            return idle.popitem()[1][0]
        return self._hire(turn, self._on_crash)

    def release(self, turn_id: int) -> None:
        """The Turn has no flight now."""
        if busy := self._busy.pop(turn_id, None):
            post, runner = busy
            idle = self._idle_orchestrators if isinstance(post, str) else self._idle_assignments
            idle[post] = runner, time.monotonic()

    def stop_idle(self) -> float | None:
        """Stop those that have been idle for long enough. Gives the wait until the next call."""
        before = time.monotonic() - IDLE_SECONDS
        for idle in (self._idle_orchestrators, self._idle_assignments):
            while idle and idle[post := next(iter(idle))][1] < before:
                idle.pop(post)[0].stop(block=False)
        return IDLE_SECONDS if self._idle_orchestrators or self._idle_assignments else None

    def bury(self, runner: Ref) -> list[int]:
        """Forget an actor that crashed. Gives the Turns whose flights it had."""
        for idle in (self._idle_orchestrators, self._idle_assignments):
            for post in [post for post, (ref, _) in idle.items() if ref is runner]:
                del idle[post]
        turns = [turn for turn, (_, ref) in self._busy.items() if ref is runner]
        for turn in turns:
            del self._busy[turn]
        return turns

    def dismiss(self) -> None:
        idle = *self._idle_orchestrators.values(), *self._idle_assignments.values()
        runners = [runner for runner, _ in idle] + [runner for _, runner in self._busy.values()]
        for runner in runners:
            stop_now(runner)
