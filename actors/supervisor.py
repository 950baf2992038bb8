"""The Orchestrator and Assignment actors that exist now. Only the Inbox starts and stops them."""

import time
from collections.abc import Callable

from ..core.turns.effects import Order
from ..core.turns.rows import Turn
from .base import Ref, stop_now, tell
from .messages import Retire

IDLE_SECONDS = 2.0

Spawn = Callable[[Turn, Callable[[Ref], None]], Ref]
# An Orchestrator is known by its bot's name, and an Assignment by its id.
Identity = str | int


class Supervisor:
    def __init__(self, spawn: Spawn, on_crash: Callable[[Ref], None]) -> None:
        self._spawn = spawn
        self._on_crash = on_crash
        # Each actor, with the Turns whose calls it has.
        self._actors: dict[Identity, tuple[Ref, set[int]]] = {}
        self._by_turn: dict[int, Identity] = {}
        # The time at which each idle actor ended its last call, earliest first.
        self._idle: dict[Identity, float] = {}
        # The actors of Assignments whose Turn has ended, until they are told to stop.
        self._ended: list[Ref] = []

    def runner_for(self, order: Order) -> Ref:
        turn = order.turn
        identity = self._by_turn[turn.id] = turn.assignment or turn.bot
        if identity not in self._actors:
            self._actors[identity] = self._spawn(turn, self._on_crash), set()
        runner, turns = self._actors[identity]
        turns.add(turn.id)
        self._idle.pop(identity, None)
        return runner

    def release(self, turn_id: int, has_ended: bool = False) -> None:
        """Note that the Turn has no call under way, which may leave its actor idle."""
        if (identity := self._by_turn.pop(turn_id, None)) is None:
            return
        runner, turns = self._actors[identity]
        turns.remove(turn_id)
        if turns:
            return
        if has_ended and isinstance(identity, int):
            # Few Assignments have another Turn soon, so their transcripts are not worth keeping.
            del self._actors[identity]
            self._ended.append(runner)
        else:
            self._idle[identity] = time.monotonic()

    def stop_ended(self) -> None:
        while self._ended:
            tell(self._ended.pop(), Retire())

    def stop_idle(self) -> float | None:
        """Stop the actors that have long been idle. Returns the seconds until the next check."""
        before = time.monotonic() - IDLE_SECONDS
        while self._idle and self._idle[identity := next(iter(self._idle))] < before:
            del self._idle[identity]
            tell(self._actors.pop(identity)[0], Retire())
        return IDLE_SECONDS if self._idle else None

    def remove_crashed(self, runner: Ref) -> list[int]:
        """Forget an actor that crashed. Returns the Turns whose calls it had."""
        for identity, (ref, turns) in self._actors.items():
            if ref is runner:
                del self._actors[identity]
                self._idle.pop(identity, None)
                for turn in turns:
                    del self._by_turn[turn]
                return sorted(turns)
        return []

    def stop_all(self) -> None:
        for runner in self._ended:
            stop_now(runner)
        for runner, _ in self._actors.values():
            stop_now(runner)
