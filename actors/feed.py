"""What happens, for those on the loop who follow it: commits, drafts and effects."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..core.record import Effect
from ..core.rows import Turn

E = TypeVar("E", bound=Effect)


class Draft(Effect, frozen=True):
    """A piece of streamed text. It is never journaled; the reply replaces it."""

    turn: Turn
    text: str
    # It begins a new answer, so any earlier draft of the Turn is void.
    starts: bool


class Feed:
    def __init__(self) -> None:
        # Set at each commit.
        self.bells: set[asyncio.Event] = set()
        self._listeners: defaultdict[type[Effect], list[Callable[[Any], None]]] = defaultdict(list)

    @contextmanager
    def bell(self) -> Iterator[asyncio.Event]:
        """An event that each commit sets. Clear it, read the journal, then wait."""
        bell = asyncio.Event()
        self.bells.add(bell)
        try:
            yield bell
        finally:
            self.bells.remove(bell)

    def listen(self, kind: type[E], listener: Callable[[E], None]) -> None:
        self._listeners[kind].append(listener)

    @contextmanager
    def listening(self, kind: type[E], listener: Callable[[E], None]) -> Iterator[None]:
        self.listen(kind, listener)
        try:
            yield
        finally:
            self._listeners[kind].remove(listener)

    def ring(self) -> None:
        for bell in self.bells:
            bell.set()

    def publish(self, effect: Effect) -> None:
        for listener in self._listeners.get(type(effect), ()):
            listener(effect)
