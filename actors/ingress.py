"""The way from the event loop to the actors and back. Mailboxes are bounded here, and only here."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from ..core.bots.pausing import SetPause
from ..core.engine import explain
from ..core.erasure.forgetting import ForgetConversation, ForgetSource
from ..core.errors import Refusal
from ..core.kernel.operation import Operation
from ..core.kernel.world import Change
from ..core.people.rules import RemovePerson, RevokeToken
from ..core.settings.host import Door as Limits
from ..core.sources.rules import Admit
from ..core.turns.effects import AskModel
from ..core.turns.stopping import StopAssignment, StopTurn
from ..store.recent import Unwritten
from .base import Ref, tell
from .event_bus import EventBus
from .messages import Append, Classify, Decide, Orders, Prepare, Reply, Submission

# A full disk does not refuse these, since room is kept for them (rule 26).
URGENT = (
    SetPause,
    StopAssignment,
    StopTurn,
    ForgetSource,
    ForgetConversation,
    RevokeToken,
    RemovePerson,
)


class Ingress:
    policy: Ref
    inbox: Ref

    def __init__(self, limits: Limits, event_bus: EventBus, has_room: Callable[[], bool]) -> None:
        self.limits = limits
        self.is_open = False
        self._event_bus = event_bus
        self._has_room = has_room
        self._loop = asyncio.get_running_loop()
        self._sources: list[Submission] = []
        self._changes: list[Submission] = []
        # Those who wait for an answer: senders of events, and all others.
        self._waiting: tuple[set[Reply], set[Reply]] = set(), set()
        self._urgent: set[Reply] = set()
        # For each bot: the events that it may still be sent, and when that was so.
        self._allowances: dict[str, tuple[float, float]] = {}

    def submit(self, operation: Operation, key: str = "") -> "asyncio.Future[Any]":
        """An operation from outside. Gives its answer once that is on disk, or raises Refusal.

        `key` is an idempotency key, and starts with the name of whoever may use it.
        """
        if not isinstance(operation, Operation):
            raise TypeError(f"{type(operation).__name__} is the Host's own, and is no Operation")
        if not self.is_open:
            raise Refusal("unavailable", "the Host is stopping")
        if isinstance(operation, URGENT) and len(self._urgent) < self.limits.max_in_flight:
            return self.ask_urgently(operation, key)
        if not self._has_room():
            raise Refusal("unavailable", "the Host's disk is full; nothing was recorded")
        # Events have a lane of their own, so that a flood of them shuts out nothing else.
        is_event = isinstance(operation, Admit) and operation.origin.kind == "event"
        lane = self._waiting[is_event]
        if len(lane) >= self.limits.max_in_flight:
            raise Refusal("overloaded", f"{len(lane)} requests are already waiting for the Host")
        if is_event and isinstance(operation, Admit):
            self._count_event(operation.origin.bot)
        reply = self.ask(operation, key)
        lane.add(reply)
        return reply

    def ask(self, change: Change, key: str = "") -> "asyncio.Future[Any]":
        """A change that no limit refuses: the Host's own, or one that a chat channel paces."""
        reply = self._loop.create_future()
        self._queue(Submission(change, key, reply))
        return reply

    def ask_urgently(self, change: Change, key: str = "") -> "asyncio.Future[Any]":
        """A change that may use the room which is kept on the disk."""
        reply = self.ask(change, key)
        self._urgent.add(reply)
        return reply

    def has_urgent(self) -> bool:
        """Called by the Journal, in its thread."""
        return bool(self._urgent)

    def tell(self, change: Change) -> None:
        self._queue(Submission(change))

    def _count_event(self, bot: str) -> None:
        most, now = self.limits.events_per_minute, self._loop.time()
        left, then = self._allowances.get(bot, (most, now))
        left = min(left + (now - then) * most / 60, most)
        if left < 1:
            raise Refusal("overloaded", f"{bot} is getting over {most} events a minute")
        self._allowances[bot] = left - 1, now

    def _queue(self, submission: Submission) -> None:
        # What one pass of the loop brings travels as one message.
        if not (self._sources or self._changes):
            self._loop.call_soon(self._send)
        (self._sources if isinstance(submission.change, Admit) else self._changes).append(
            submission
        )

    def _send(self) -> None:
        if self._changes:
            tell(self.inbox, Decide(self._changes))
            self._changes = []
        if self._sources:
            tell(self.policy, Classify(self._sources))
            self._sources = []

    def writing(self, orders: Orders, unwritten: Unwritten) -> None:
        """Called by the Journal, in its thread, as it starts to wait for a disk or the database."""
        self._loop.call_soon_threadsafe(self._prepare, orders, unwritten)

    def _prepare(self, orders: Orders, unwritten: Unwritten) -> None:
        recent = unwritten.recent()
        # It holds nothing if the commit is too large for it, or erases text.
        if recent.since < recent.last_seq():
            for runner, order in orders:
                if type(order) is AskModel:
                    tell(runner, Prepare(order, recent))

    def synced(self, group: list[Append]) -> None:
        """Called by the Journal, in its thread."""
        self._loop.call_soon_threadsafe(self._deliver, group)

    def stuck(self, even_urgent: bool) -> None:
        """Called by the Journal, in its thread, while the disk is full."""
        self._loop.call_soon_threadsafe(self.give_up, "the Host's disk is full", even_urgent)

    def _deliver(self, group: list[Append]) -> None:
        for append in group:
            for runner, order in append.orders:
                tell(runner, order)
            self._answer(append.answers)
        self._event_bus.notify_commit()
        for append in group:
            for effect in append.effects:
                self._event_bus.publish(effect)

    def _answer(self, answers: Sequence[tuple[Reply, object]]) -> None:
        others, events = self._waiting
        for reply, answer in answers:
            self._urgent.discard(reply)
            events.discard(reply)
            others.discard(reply)
            if reply.done():
                continue
            if not isinstance(answer, Exception):
                reply.set_result(answer)
            elif isinstance(answer, Refusal):
                reply.set_exception(answer)
            else:
                reply.set_exception(Refusal("unavailable", explain(answer)))

    def give_up(self, why: str, even_urgent: bool = True) -> None:
        """Answer those who wait for a commit that may never come."""
        message = f"{why}. This may yet be recorded: repeat it with the same idempotency key."
        for lane in (*self._waiting, self._urgent) if even_urgent else self._waiting:
            for reply in lane:
                if not reply.done():
                    reply.set_exception(Refusal("unavailable", message))
            lane.clear()
