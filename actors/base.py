"""The two ways in which the Host's pykka actors run: on a thread each, or on the event loop."""

import asyncio
import signal
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from threading import get_ident
from types import TracebackType
from typing import Any, cast

import pykka

OnDeath = Callable[[BaseException], None]
Ref = pykka.ActorRef[Any]


class Actor(pykka.Actor):
    """An actor that calls `on_death` with the error that ends it."""

    def __init__(self, on_death: OnDeath) -> None:
        super().__init__()
        self._on_death = on_death

    def on_failure(
        self,
        exception_type: type[BaseException] | None,
        exception_value: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert exception_value
        self._on_death(exception_value)


class ThreadActor(Actor, pykka.ThreadingActor):
    """An actor with a thread of its own, because it waits for the disk."""

    # A Host that must exit at once is not kept alive by its actors; the journal is safe either way.
    use_daemon_thread = True

    @staticmethod
    def _create_actor_inbox() -> Any:
        return SimpleQueue()


class Drained(Exception):
    """Leaves pykka's loop where a thread would wait for the next message."""


class LoopMailbox:
    """Has the event loop call `work` once there is a message."""

    work: Callable[[], None]

    def __init__(self) -> None:
        self._envelopes: deque[Any] = deque()
        self.loop, self._thread = asyncio.get_running_loop(), get_ident()
        self._is_due = False

    def put(self, envelope: Any, /) -> None:
        if get_ident() != self._thread:
            self.loop.call_soon_threadsafe(self.put, envelope)
            return
        self._envelopes.append(envelope)
        if not self._is_due:
            self._is_due = True
            self.loop.call_soon(self.work)

    def get(self) -> Any:
        if self._envelopes:
            return self._envelopes.popleft()
        self._is_due = False
        raise Drained

    def empty(self) -> bool:
        return not self._envelopes


class LoopActor(Actor):
    """Runs pykka's own loop on the event loop, for as long as its mailbox has messages.

    Python runs one thread at a time, so an actor that only computes gains nothing from its own,
    and each message would cost a wake of that thread.

    pykka's documented hooks start a loop that blocks, and cannot leave it and enter it again. So
    this class also uses `_actor_loop_setup`, `_actor_loop_running`, `_actor_loop_teardown` and
    `_handle_receive`. pykka's minor version is pinned for them, and each has a test.
    """

    actor_inbox: LoopMailbox

    @staticmethod
    def _create_actor_inbox() -> LoopMailbox:
        return LoopMailbox()

    @staticmethod
    def _create_future() -> pykka.Future[Any]:
        return pykka.ThreadingFuture()

    def _start_actor_loop(self) -> None:
        self.actor_inbox.work = self._work
        self._actor_loop_setup()

    def _work(self) -> None:
        try:
            self._actor_loop_running()
        except Drained:
            return
        self._actor_loop_teardown()
        # Breaking this reference cycle frees the actor's transcripts at once.
        self.actor_inbox.work = lambda: None

    def _handle_receive(self, message: Any) -> Any:
        try:
            return super()._handle_receive(message)
        except (SystemExit, asyncio.CancelledError, KeyboardInterrupt) as leaving:
            # pykka would stop every actor, and block the loop that they need for it.
            if isinstance(leaving, KeyboardInterrupt):
                asyncio.get_running_loop().call_soon(signal.default_int_handler, 0, None)
            raise RuntimeError(f"{self} was interrupted") from leaving


def stop_now(ref: Ref) -> None:
    """Have a LoopActor take the messages that it has and stop, without waiting for the loop."""
    ref.stop(block=False)
    cast(LoopMailbox, ref.actor_inbox).work()


def tell(ref: Ref, message: object) -> None:
    """Send a message, or drop it if the actor is dead: `on_death` has then dealt with its work."""
    try:  # noqa: SIM105  (`suppress` costs more than the send)
        ref.tell(message)
    except pykka.ActorDeadError:
        pass
