"""The outbox's rows and Facts. A Delivery is one part of one message, on its way to one chat."""

from typing import Literal

from msgspec import Struct

from ..record import Fact
from ..rows import move
from ..state import State
from ..table import Row, Table

DeliveryState = Literal["queued", "sending", "sent", "failed", "unknown", "dismissed"]
# `brief` stands in for the Host's words before outsiders; `copy` takes those to an owner.
Form = Literal["text", "brief", "copy", "file", "approval", "arguments"]

DELIVERY_MOVES: dict[DeliveryState, set[DeliveryState]] = {
    "queued": {"sending", "failed", "dismissed"},
    "sending": {"sent", "queued", "failed", "unknown"},
    "failed": {"queued", "dismissed"},
    "unknown": {"queued", "dismissed"},
    "sent": set(),
    "dismissed": set(),
}


class Part(Struct, frozen=True, array_like=True, gc=False):
    """Where its content is: a slice of the text of its form, or the `seq` of a file."""

    form: Form
    start: int = 0
    end: int = 0
    file: int = 0


class Delivery(Row, frozen=True):
    id: int
    bot: str
    # Where it goes, which need not be where its message was said.
    conversation: str
    message: int
    part: Part
    number: int
    parts: int
    queued_at: float
    state: DeliveryState = "queued"
    tries: int = 0
    # Whether the channel can drop a second copy of the last attempt.
    repeatable: bool = False
    not_before: float = 0
    ended_at: float | None = None
    # The Fact whose text says why it is not sent.
    reason: int = 0
    decided_by: str = ""

    @property
    def is_live(self) -> bool:
        return self.state in ("queued", "sending")


def outbox_index(state: DeliveryState, bot: str = "") -> str:
    return f"outbox/{state}/{bot}"


def lane_index(bot: str, conversation: str) -> str:
    """The live Deliveries to a Conversation. Only the first may be attempted."""
    return f"lane/{bot}/{conversation}"


def reached_index(bot: str, conversation: str) -> str:
    """Every Delivery to a Conversation."""
    return f"reached/{bot}/{conversation}"


def _indexes(row: Delivery) -> tuple[str, ...]:
    by_state = outbox_index(row.state), outbox_index(row.state, row.bot)
    return (*by_state, lane_index(row.bot, row.conversation)) if row.is_live else by_state


DELIVERIES = Table("delivery", Delivery, "out", live=lambda row: row.is_live, indexes=_indexes)


class DeliveryQueued(Fact, frozen=True, tag="delivery_queued"):
    bot: str
    conversation: str
    message: int
    part: Part
    number: int
    parts: int

    def apply(self, state: State, seq: int, at: float) -> None:
        what = self.message, self.part, self.number, self.parts
        state.add(DELIVERIES, Delivery(seq, self.bot, self.conversation, *what, at))
        state.link(reached_index(self.bot, self.conversation), seq)


class DeliveryFact(Fact, frozen=True):
    delivery: int

    def move(self, state: State, to: DeliveryState, **changes: object) -> None:
        row = state.need(DELIVERIES, self.delivery)
        state.update(DELIVERIES, row, state=move(DELIVERY_MOVES, row.state, to), **changes)


class DeliveryAttempted(DeliveryFact, frozen=True, tag="delivery_attempted"):
    repeatable: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        tries = state.need(DELIVERIES, self.delivery).tries + 1
        self.move(state, "sending", tries=tries, repeatable=self.repeatable)


class DeliveryDeferred(DeliveryFact, frozen=True, tag="delivery_deferred"):
    """Text: why."""

    until: float

    def apply(self, state: State, seq: int, at: float) -> None:
        self.move(state, "queued", not_before=self.until, reason=seq)


class DeliveryEnded(DeliveryFact, frozen=True, tag="delivery_ended"):
    """Text: why it is not sent."""

    state: Literal["sent", "failed", "unknown"]

    def apply(self, state: State, seq: int, at: float) -> None:
        self.move(state, self.state, ended_at=at, reason=0 if self.state == "sent" else seq)


class DeliveryRetried(DeliveryFact, frozen=True, tag="delivery_retried"):
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        self.move(state, "queued", queued_at=at, ended_at=None, reason=0, decided_by=self.by)


class DeliveryDismissed(DeliveryFact, frozen=True, tag="delivery_dismissed"):
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        self.move(state, "dismissed", ended_at=at, decided_by=self.by)
