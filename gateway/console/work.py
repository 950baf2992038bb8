"""The pages of one Assignment, one Turn and one Source."""

from ...core import ids
from ...core.rows import transcript_of
from ...core.tables import (
    ASSIGNMENTS,
    SOURCES,
    TURNS,
    reports_index,
    sources_index,
    transcript_index,
)
from ...core.tickets.flow_rows import FLOW_PLACES
from ...core.tickets.flow_views import show_flow
from ...core.tickets.rows import BINDINGS
from ...core.tickets.words import TICKET
from ...core.views import show_assignment, show_source
from ...inspector.why import Why, chain_of, why
from .merge_requests import merge_requests_of
from .timeline import harvest_of
from .transcript import live_of, steps_of, writing_in
from .visit import Screen, Visit, page

SOURCES_OF_A_TURN = 100
BACKLOG = 300


@page("/assignments/{id}")
def assignment(visit: Visit, id: str) -> Screen:
    view, at = visit.view, visit.query.get("at")
    row = view.find(ASSIGNMENTS, id)
    transcript = transcript_of(row.bot, row.conversation, row.id)
    indexes = [transcript_index(transcript), reports_index(row.id)]
    prefix = ids.TURN if at and at.startswith(ids.TURN) else ids.SOURCE
    turn, place = view.get(TURNS, row.last_turn), view.get(FLOW_PLACES, row.id)
    binding = view.get(BINDINGS, row.id)
    return Screen(
        "assignment.html",
        assignment=show_assignment(view, row),
        steps=steps_of(visit, indexes, ids.parse(prefix, at) if at else 0),
        writing=writing_in(visit, transcript),
        ticket_id=ids.public(TICKET, binding.ticket) if binding else None,
        flow=show_flow(view, place) if place else None,
        merges=merge_requests_of(view, [row.id]),
        approval_id=ids.optional(ids.APPROVAL, turn.approval if turn else 0),
    )


def _why(visit: Visit, id: str) -> Why:
    return why(visit.view, id, visit.site.home, visit.site.cast.now())


@page("/turns/{id}")
def turn(visit: Visit, id: str) -> Screen:
    harvest = harvest_of(visit.view, visit.view.find(TURNS, id), SOURCES_OF_A_TURN)
    return Screen("turn.html", harvest=harvest, why=_why(visit, id))


@page("/turns/{id}/draft")
def draft(visit: Visit, id: str) -> Screen:
    """The part of a page that changes while a model writes."""
    return Screen("draft.html", live=live_of(visit, visit.view.find(TURNS, id)))


@page("/sources/{id}")
def source(visit: Visit, id: str) -> Screen:
    view = visit.view
    shown = show_source(view, view.find(SOURCES, id))
    # To say what a pending Source waits for takes reading all the others.
    is_slow = shown.state == "pending" and "standing" not in visit.query and _has_backlog(visit)
    causes = chain_of(view, id) if is_slow else _why(visit, id)
    return Screen("source.html", source=shown, why=causes)


def _has_backlog(visit: Visit) -> bool:
    pending = [sources_index(bot, "pending") for bot in visit.site.home.profiles]
    return len(visit.view.scan_all(pending, limit=BACKLOG)) == BACKLOG
