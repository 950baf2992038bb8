"""Deliveries as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import FORGOTTEN, Reader
from ..kernel.times import moment, moment_or_none
from .content import is_forgotten, message_in, text_of
from .rows import DELIVERIES, Delivery, DeliveryState


class DeliveryView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    message_id: str
    part: int
    parts: int
    text: str
    file_id: str | None
    approval_id: str | None
    state: DeliveryState
    tries: int
    reason: str | None
    decided_by: str | None
    queued_at: datetime
    next_try_at: datetime | None
    ended_at: datetime | None


def show_delivery(reader: Reader, row: Delivery) -> DeliveryView:
    waits = row.state == "queued" and row.reason
    return DeliveryView(
        id=ids.public(DELIVERIES.prefix, row.id),
        bot=row.bot,
        conversation=row.conversation,
        message_id=ids.public(ids.MESSAGE, row.message),
        part=row.number,
        parts=row.parts,
        text=FORGOTTEN if is_forgotten(reader, row) else text_of(reader, row),
        file_id=ids.optional(ids.FILE, row.part.file),
        approval_id=ids.optional(ids.APPROVAL, message_in(reader, row.message).approval),
        state=row.state,
        tries=row.tries,
        reason=reader.text(row.reason) if row.reason else None,
        decided_by=row.decided_by or None,
        queued_at=moment(row.queued_at),
        next_try_at=moment(row.not_before) if waits else None,
        ended_at=moment_or_none(row.ended_at),
    )
