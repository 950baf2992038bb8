"""The pages of tickets."""

from itertools import islice
from typing import get_args

from ...core import ids
from ...core.errors import Refusal
from ...core.tables import ASSIGNMENTS
from ...core.tickets.flow_rows import FLOW_PLACES
from ...core.tickets.history import show_event
from ...core.tickets.rows import (
    DELEGATIONS,
    TAGS,
    TAGS_INDEX,
    TICKETS,
    Ticket,
    delegations_index,
    history_index,
    work_index,
)
from ...core.tickets.search import Filter, find_tickets
from ...core.tickets.views import TagView, show_delegation, show_tag, show_ticket, tags_on
from ...core.tickets.words import CaseState, Reason
from ...core.view import Disk
from ...core.views import show_assignment
from .merge_requests import merge_requests_of
from .visit import Screen, Visit, page

SHOWN = 30
TAGS_OFFERED = 200
STATES: dict[str, CaseState | None] = {"open": "open", "closed": "closed", "all": None}


def _tags(view: Disk) -> list[TagView]:
    tags = [show_tag(view, view.need(TAGS, id)) for id in view.scan(TAGS_INDEX, limit=TAGS_OFFERED)]
    return sorted(tags, key=lambda tag: tag.name.casefold())


def _tags_on(view: Disk, ticket: Ticket) -> list[TagView]:
    return [show_tag(view, tag) for tag in tags_on(view, ticket)]


@page("/tickets")
def tickets(visit: Visit) -> Screen:
    view, query = visit.view, visit.query
    state = query["state"] if query.get("state") in STATES else "open"
    tags = tuple(filter(None, [query.get("tag")]))
    wanted = Filter(STATES[state], tags, query.get("delegate", "").strip(), query.get("q", ""))
    found, problem = [], ""
    try:
        found = list(islice(find_tickets(view, wanted, visit.cursor("before"), True), SHOWN + 1))
    except Refusal as refusal:
        problem = str(refusal)
    return Screen(
        "tickets.html",
        state=state,
        is_filtered=bool(tags or wanted.delegate or wanted.text),
        problem=problem,
        tags=_tags(view),
        found=[(show_ticket(view, it), _tags_on(view, it)) for it in found[:SHOWN]],
        older=found[SHOWN - 1].number if len(found) > SHOWN else 0,
    )


@page("/tickets/new")
def new_ticket(visit: Visit) -> Screen:
    return Screen("new_ticket.html")


@page("/tickets/{id}")
def ticket(visit: Visit, id: str) -> Screen:
    view = visit.view
    row = view.find(TICKETS, id)
    history, own = visit.window([history_index(row.id)], SHOWN), _tags_on(view, row)
    delegations = view.scan(delegations_index(row.id), limit=SHOWN, newest_first=True)
    past = [view.need(DELEGATIONS, id) for id in delegations if id != row.delegation]
    work = view.scan(work_index(row.id), limit=SHOWN, newest_first=True)
    return Screen(
        "ticket.html",
        ticket=show_ticket(view, row),
        own_tags=own,
        tags=own + [tag for tag in _tags(view) if tag not in own],
        reasons=get_args(Reason),
        events=[show_event(view, row.id, seq) for seq in reversed(history.ids)],
        older=history.older,
        past=[show_delegation(view, it) for it in past],
        work=[show_assignment(view, view.need(ASSIGNMENTS, id)) for id in work],
        flows={ids.public(ids.ASSIGNMENT, id): view.get(FLOW_PLACES, id) for id in work},
        merges=merge_requests_of(view, work),
    )
