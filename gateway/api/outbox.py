"""Routes for the outbox, and for those whom a channel refused."""

from typing import get_args

from ...core.kernel.reader import Disk
from ...core.outbox.rows import DELIVERIES, DeliveryState, outbox_index
from ...core.outbox.rules import RepairDelivery
from ...core.outbox.views import DeliveryView, show_delivery
from ...core.sources.known_bots import check_known
from ..channels.refusals import Refused, refusals
from ..site import Site
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


class InDeliveryState(Paging, frozen=True):
    state: DeliveryState | None = None
    bot: str | None = None


@ROUTES.get("/v1/outbox")
def list_deliveries(site: Site, reader: Disk, query: InDeliveryState) -> Page[DeliveryView]:
    """List the parts of messages to outside channels."""
    if query.bot is not None:
        check_known(reader, site.home, query.bot)
    states = [query.state] if query.state else get_args(DeliveryState)
    indexes = [outbox_index(state, query.bot or "") for state in states]
    return page(
        reader, indexes, query, lambda id: show_delivery(reader, reader.need(DELIVERIES, id))
    )


@ROUTES.get("/v1/outbox/{id}")
def get_delivery(reader: Disk, id: str) -> DeliveryView:
    """Show a part of a message to an outside channel."""
    return show_delivery(reader, reader.find(DELIVERIES, id))


@ROUTES.get("/v1/refusals")
def list_refusals(site: Site, query: Paging) -> Page[Refused]:
    """List the senders and chats that channels refused lately, with the setting to add each to."""
    every = refusals(site).latest(site.home)[:: -1 if query.newest_first else 1]
    end = query.after_id + query.limit
    return Page(every[query.after_id : end], str(end) if end < len(every) else None)


ROUTES.operation(
    "/v1/outbox/{id}/retry",
    RepairDelivery,
    form=True,
    name="retry_delivery",
    summary="Send again a part that is failed or unknown. An unknown one may then arrive twice.",
    fixed={"repair": "retry"},
)
ROUTES.operation(
    "/v1/outbox/{id}/dismiss",
    RepairDelivery,
    form=True,
    name="dismiss_delivery",
    summary="Set aside a part that is failed, unknown or still queued.",
    fixed={"repair": "dismiss"},
)
