"""The outbox's rows. A Delivery is one part of one message, on its way to one chat."""

from typing import Literal

from msgspec import Struct

from ..kernel.row import Row
from ..kernel.table import Table

DeliveryState = Literal["queued", "sending", "sent", "failed", "unknown", "dismissed"]
# Outsiders get a `brief` in place of a system message, and owners get a `copy` of it.
# An `answer` is the Host's to a chat message, and goes as it is, even while the bot is paused.
Form = Literal["text", "answer", "brief", "copy", "file", "approval", "arguments"]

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


def lane_index(row: Delivery) -> str:
    """The live Deliveries to a Conversation. Only the first may be attempted.

    Answers have a lane of their own, so that they do not wait behind what a pause holds.
    """
    return f"{'answers' if row.part.form == 'answer' else 'lane'}/{row.bot}/{row.conversation}"


def reached_index(bot: str, conversation: str) -> str:
    """Every Delivery to a Conversation."""
    return f"reached/{bot}/{conversation}"


def _indexes(row: Delivery) -> tuple[str, ...]:
    by_state = outbox_index(row.state), outbox_index(row.state, row.bot)
    return (*by_state, lane_index(row)) if row.is_live else by_state


DELIVERIES = Table("delivery", Delivery, "out", live=lambda row: row.is_live, indexes=_indexes)
