"""What happens, for those on the loop who follow it: commits, drafts and effects."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..core.faults import LASTING_FAILURES, ReportFault, explain, retry_seconds
from ..core.kernel.record import Effect
from ..core.turns.rows import Turn

log = logging.getLogger(__name__)

E = TypeVar("E", bound=Effect)
_WHAT = "acting on what it has recorded"


class Draft(Effect, frozen=True):
    """A piece of streamed text. It is never journaled; the reply replaces it."""

    turn: Turn
    text: str
    # It begins a new answer, so any earlier draft of the Turn is void.
    starts: bool


class EventBus:
    def __init__(self, report: Callable[[ReportFault], None] = lambda fault: None) -> None:
        self._report = report
        # How many effects have a listener whose fault has lasted.
        self._lasting = 0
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
        for listener in tuple(self._listeners.get(type(effect), ())):
            self._call(listener, effect)

    def _call(self, listener: Callable[[Any], None], effect: Effect, failures: int = 0) -> None:
        """A listener that raises costs the others nothing, and gets the effect again later."""
        try:
            if not failures or listener in self._listeners[type(effect)]:
                listener(effect)
        except Exception as fault:
            log.error("a fault was contained", exc_info=fault)
            if isinstance(effect, Draft):
                # It would come out of order, and the reply replaces it anyway.
                return
            failures += 1
            if failures == LASTING_FAILURES:
                self._lasting += 1
                self._report(ReportFault(_WHAT, explain(fault)))
            loop = asyncio.get_running_loop()
            loop.call_later(retry_seconds(failures), self._call, listener, effect, failures)
            return
        if failures >= LASTING_FAILURES:
            self._lasting -= 1
            if not self._lasting:
                self._report(ReportFault(_WHAT))
