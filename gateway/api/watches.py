"""Routes for watches."""

from typing import get_args

from ...core.kernel.reader import Disk
from ...core.sources.known_bots import check_known
from ...core.watches.rows import WATCHES, WatchState, watches_index
from ...core.watches.rules import CancelWatch
from ...core.watches.views import WatchView, show_watch
from ..site import Site
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


class WhichWatches(Paging, frozen=True):
    bot: str = ""
    state: WatchState | None = None


@ROUTES.get("/v1/watches")
def list_watches(site: Site, reader: Disk, query: WhichWatches) -> Page[WatchView]:
    """List the watches, of one bot or of all."""
    if query.bot:
        check_known(reader, site.home, query.bot)
    states = [query.state] if query.state else get_args(WatchState)
    indexes = [watches_index(state, query.bot) for state in states]
    return page(reader, indexes, query, lambda id: show_watch(reader, reader.need(WATCHES, id)))


@ROUTES.get("/v1/watches/{id}")
def get_watch(reader: Disk, id: str) -> WatchView:
    """Show a watch."""
    return show_watch(reader, reader.find(WATCHES, id))


ROUTES.operation("/v1/watches/{id}/cancel", CancelWatch, form=True)
