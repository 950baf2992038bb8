"""Routes for schedules."""

from typing import get_args

from ...core.kernel.reader import Disk
from ...core.schedules.rows import SCHEDULES, ScheduleState, schedules_index
from ...core.schedules.rules import CancelSchedule
from ...core.schedules.views import ScheduleView, show_schedule
from ...core.sources.known_bots import check_known
from ..site import Site
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


class Which(Paging, frozen=True):
    bot: str = ""
    state: ScheduleState | None = None


@ROUTES.get("/v1/schedules")
def list_schedules(site: Site, reader: Disk, query: Which) -> Page[ScheduleView]:
    """List the schedules, of one bot or of all."""
    if query.bot:
        check_known(reader, site.home, query.bot)
    states = [query.state] if query.state else get_args(ScheduleState)
    indexes = [schedules_index(state, query.bot) for state in states]
    return page(
        reader, indexes, query, lambda id: show_schedule(reader, reader.need(SCHEDULES, id))
    )


@ROUTES.get("/v1/schedules/{id}")
def get_schedule(reader: Disk, id: str) -> ScheduleView:
    """Show a schedule."""
    return show_schedule(reader, reader.find(SCHEDULES, id))


ROUTES.operation("/v1/schedules/{id}/cancel", CancelSchedule, form=True)
