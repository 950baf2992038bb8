"""The outbox as people see it, and what they decide of it."""

from datetime import datetime

from msgspec import Struct, json
from msgspec.structs import replace

from .. import ids
from ..errors import Refusal
from ..record import Record
from ..rules.sources import Repair
from ..view import FORGOTTEN, View
from ..views import moment, moment_or_none
from ..world import Change, World
from .deliveries import DELIVERIES, Delivery, DeliveryDismissed, DeliveryRetried, DeliveryState
from .parcels import is_forgotten, message_in, text_of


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


def show_delivery(view: View, row: Delivery) -> DeliveryView:
    waits = row.state == "queued" and row.reason
    return DeliveryView(
        id=ids.public(DELIVERIES.prefix, row.id),
        bot=row.bot,
        conversation=row.conversation,
        message_id=ids.public(ids.MESSAGE, row.message),
        part=row.number,
        parts=row.parts,
        text=FORGOTTEN if is_forgotten(view, row) else text_of(view, row),
        file_id=ids.optional(ids.FILE, row.part.file),
        approval_id=ids.optional(ids.APPROVAL, message_in(view, row.message).approval),
        state=row.state,
        tries=row.tries,
        reason=view.text(row.reason) if row.reason else None,
        decided_by=row.decided_by or None,
        queued_at=moment(row.queued_at),
        next_try_at=moment(row.not_before) if waits else None,
        ended_at=moment_or_none(row.ended_at),
    )


class RepairDelivery(Change, frozen=True):
    """Send again one that is failed or unknown; or set it aside, as one that is queued may be."""

    id: str
    repair: Repair
    by: str

    def decide(self, world: World) -> DeliveryView:
        row = world.find(DELIVERIES, self.id)
        is_withdrawn = row.state == "queued" and self.repair == "dismiss"
        if row.state not in ("failed", "unknown") and not is_withdrawn:
            raise Refusal("conflict", f"{self.id} is {row.state}, so there is nothing to decide")
        if self.repair == "retry" and is_forgotten(world, row):
            raise Refusal("conflict", f"the text of {self.id} has been forgotten; dismiss it")
        kind = DeliveryRetried if self.repair == "retry" else DeliveryDismissed
        world.emit(kind(row.id, self.by), cause=row.id)
        return show_delivery(world, world.need(DELIVERIES, row.id))

    def remember(self, answer: object) -> str:
        # The answer holds the message's text, which must have no second copy.
        assert isinstance(answer, DeliveryView)
        return json.encode(replace(answer, text="")).decode()

    def recall(self, world: World, kept: Record) -> DeliveryView:
        now = show_delivery(world, world.find(DELIVERIES, self.id))
        if kept.erased:
            return now
        return replace(json.decode(kept.text, type=DeliveryView), text=now.text)
