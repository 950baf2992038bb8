"""Registers the subject of the outbox."""

from ..conversations.facts import MessageSent
from ..kernel.subject import Subject
from .facts import (
    DeliveryAttempted,
    DeliveryDeferred,
    DeliveryDismissed,
    DeliveryEnded,
    DeliveryQueued,
    DeliveryRetried,
)
from .rows import DELIVERIES
from .rules import RepairDelivery, queue, serve_delivery

SUBJECT = Subject(
    facts=[
        DeliveryQueued,
        DeliveryAttempted,
        DeliveryDeferred,
        DeliveryEnded,
        DeliveryRetried,
        DeliveryDismissed,
    ],
    tables=[DELIVERIES],
    reactions=[(MessageSent, queue)],
    duties={DELIVERIES: serve_delivery},
    operations=[RepairDelivery],
)
