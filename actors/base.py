"""What all of the Host's actors share: a quick mailbox, and an owner who hears of their death."""

from collections.abc import Callable
from queue import SimpleQueue
from types import TracebackType
from typing import Any

import pykka

OnDeath = Callable[[BaseException], None]


class Actor(pykka.ThreadingActor):
    # A Host that must exit at once is not kept alive by its actors; the journal is safe either way.
    use_daemon_thread = True

    def __init__(self, on_death: OnDeath) -> None:
        super().__init__()
        self._on_death = on_death

    @staticmethod
    def _create_actor_inbox() -> Any:
        return SimpleQueue()

    def on_failure(
        self,
        exception_type: type[BaseException] | None,
        exception_value: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert exception_value
        self._on_death(exception_value)


Ref = pykka.ActorRef[Any]


def tell(ref: Ref, message: object) -> None:
    """A message to a dead actor is dropped: its owner has heard, and makes up for it."""
    try:  # noqa: SIM105  (`suppress` costs more than the send)
        ref.tell(message)
    except pykka.ActorDeadError:
        pass
