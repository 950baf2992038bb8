"""Facts about Deliveries."""

from typing import Literal

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import move
from ..kernel.state import State
from ..transcripts.unshown import Seen, note_seen
from ..turns.rows import transcript_of
from .rows import DELIVERIES, DELIVERY_MOVES, Delivery, DeliveryState, Part, reached_index


class DeliveryQueued(Fact, frozen=True, tag="delivery_queued"):
    bot: str
    conversation: str
    message: int
    part: Part
    number: int
    parts: int
    # It is no reply of that chat's own Turn, so the model there has not seen it.
    is_news: bool = False

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(
            DELIVERIES,
            Delivery(
                id=seq,
                bot=self.bot,
                conversation=self.conversation,
                message=self.message,
                part=self.part,
                number=self.number,
                parts=self.parts,
                queued_at=at,
            ),
        )
        state.link(reached_index(self.bot, self.conversation), seq)
        if self.is_news:
            seen = Seen(self.message, "brief" if self.part.form == "brief" else "whole")
            note_seen(state, transcript_of(self.bot, self.conversation), seen)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)


class DeliveryFact(Fact, frozen=True):
    delivery: int

    def move(self, state: State, to: DeliveryState, **changes: object) -> None:
        row = state.need(DELIVERIES, self.delivery)
        state.update(DELIVERIES, row, state=move(DELIVERY_MOVES, row.state, to), **changes)

    def place(self, reader: Reader) -> Place:
        delivery = reader.need(DELIVERIES, self.delivery)
        return Place(delivery.bot, delivery.conversation)


class DeliveryAttempted(DeliveryFact, frozen=True, tag="delivery_attempted"):
    repeatable: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        tries = state.need(DELIVERIES, self.delivery).tries + 1
        self.move(state, "sending", tries=tries, repeatable=self.repeatable)


class DeliveryDeferred(DeliveryFact, frozen=True, tag="delivery_deferred"):
    """Text: why."""

    text_owner = "conversation"

    until: float

    def apply(self, state: State, seq: int, at: float) -> None:
        self.move(state, "queued", not_before=self.until, reason=seq)


class DeliveryEnded(DeliveryFact, frozen=True, tag="delivery_ended"):
    """Text: why it is not sent."""

    text_owner = "conversation"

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
