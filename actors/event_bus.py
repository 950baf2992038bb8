"""What happens, for those on the loop who follow it: commits, drafts and effects."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..core.kernel.record import Effect
from ..core.turns.rows import Turn

E = TypeVar("E", bound=Effect)


class Draft(Effect, frozen=True):
    """A piece of streamed text. It is never journaled; the reply replaces it."""

    turn: Turn
    text: str
    # It begins a new answer, so any earlier draft of the Turn is void.
    starts: bool


class EventBus:
    def __init__(self) -> None:
        # Set at each commit.
        self.commit_events: set[asyncio.Event] = set()
        self._listeners: defaultdict[type[Effect], list[Callable[[Any], None]]] = defaultdict(list)

    @contextmanager
    def commit_event(self) -> Iterator[asyncio.Event]:
        """An event that each commit sets. Clear it, read the journal, then wait."""
        commit_event = asyncio.Event()
        self.commit_events.add(commit_event)
        try:
            yield commit_event
        finally:
            self.commit_events.remove(commit_event)

    def listen(self, kind: type[E], listener: Callable[[E], None]) -> None:
        self._listeners[kind].append(listener)

    @contextmanager
    def listening(self, kind: type[E], listener: Callable[[E], None]) -> Iterator[None]:
        self.listen(kind, listener)
        try:
            yield
        finally:
            self._listeners[kind].remove(listener)

    def notify_commit(self) -> None:
        for commit_event in self.commit_events:
            commit_event.set()

    def publish(self, effect: Effect) -> None:
        for listener in self._listeners.get(type(effect), ()):
            listener(effect)
