"""Routes for schedules."""

from typing import get_args

from ...core.reach.schedule_facts import (
    SCHEDULES,
    ScheduleState,
    ScheduleView,
    schedules_index,
    show_schedule,
)
from ...core.reach.schedules import CancelSchedule
from ...core.view import Disk
from ...core.words import OWNER
from ..site import Site
from .routing import Page, Paging, get, page, post


class Which(Paging, frozen=True):
    bot: str = ""
    state: ScheduleState | None = None


@get("/v1/schedules")
def list_schedules(site: Site, view: Disk, query: Which) -> Page[ScheduleView]:
    """List the schedules, of one bot or of all."""
    if query.bot:
        site.profile(query.bot)
    states = [query.state] if query.state else get_args(ScheduleState)
    indexes = [schedules_index(state, query.bot) for state in states]
    return page(view, indexes, query, lambda id: show_schedule(view, view.need(SCHEDULES, id)))


@get("/v1/schedules/{id}")
def get_schedule(view: Disk, id: str) -> ScheduleView:
    """Show a schedule."""
    return show_schedule(view, view.find(SCHEDULES, id))


@post("/v1/schedules/{id}/cancel")
def cancel_schedule(id: str) -> CancelSchedule:
    """Cancel a schedule. One from YAML stays cancelled until its entry is edited."""
    return CancelSchedule(id, OWNER)
