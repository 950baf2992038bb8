"""Routes for schedules."""

from typing import get_args

from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import OWNER
from ...core.schedules.rows import SCHEDULES, ScheduleState, schedules_index
from ...core.schedules.rules import CancelSchedule
from ...core.schedules.views import ScheduleView, show_schedule
from ..site import Site
from .routing import Page, Paging, get, page, post


class Which(Paging, frozen=True):
    bot: str = ""
    state: ScheduleState | None = None


@get("/v1/schedules")
def list_schedules(site: Site, reader: Disk, query: Which) -> Page[ScheduleView]:
    """List the schedules, of one bot or of all."""
    if query.bot:
        site.profile(query.bot)
    states = [query.state] if query.state else get_args(ScheduleState)
    indexes = [schedules_index(state, query.bot) for state in states]
    return page(
        reader, indexes, query, lambda id: show_schedule(reader, reader.need(SCHEDULES, id))
    )


@get("/v1/schedules/{id}")
def get_schedule(reader: Disk, id: str) -> ScheduleView:
    """Show a schedule."""
    return show_schedule(reader, reader.find(SCHEDULES, id))


@post("/v1/schedules/{id}/cancel")
def cancel_schedule(id: str) -> CancelSchedule:
    """Cancel a schedule. One from YAML stays cancelled until its entry is edited."""
    return CancelSchedule(id, OWNER)
