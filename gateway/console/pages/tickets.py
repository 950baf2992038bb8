"""The pages of tickets."""

from itertools import islice
from typing import get_args

from ....core.assignments.rows import ASSIGNMENTS
from ....core.assignments.views import show_assignment
from ....core.errors import Refusal
from ....core.flows.rows import FLOW_PLACES
from ....core.kernel import ids
from ....core.kernel.reader import Disk
from ....core.tickets.rows import (
    DELEGATIONS,
    TAGS,
    TAGS_INDEX,
    TICKETS,
    Ticket,
    delegations_index,
    history_index,
    work_index,
)
from ....core.tickets.search import TicketFilter, find_tickets
from ....core.tickets.views import (
    TagView,
    show_delegation,
    show_event,
    show_tag,
    show_ticket,
    tags_on,
)
from ....core.tickets.vocabulary import CaseState, Reason
from ..page_context import PageContext, Pages, Screen
from .merge_requests import merge_requests_of

PAGES = Pages()

SHOWN = 30
TAGS_OFFERED = 200
STATES: dict[str, CaseState | None] = {"open": "open", "closed": "closed", "all": None}


def _tags(reader: Disk) -> list[TagView]:
    tags = [
        show_tag(reader, reader.need(TAGS, id))
        for id in reader.scan(TAGS_INDEX, limit=TAGS_OFFERED)
    ]
    return sorted(tags, key=lambda tag: tag.name.casefold())


def _tags_on(reader: Disk, ticket: Ticket) -> list[TagView]:
    return [show_tag(reader, tag) for tag in tags_on(reader, ticket)]


@PAGES.at("/tickets")
def tickets(context: PageContext) -> Screen:
    reader, query = context.reader, context.query
    state = query["state"] if query.get("state") in STATES else "open"
    tags = tuple(filter(None, [query.get("tag")]))
    wanted = TicketFilter(
        STATES[state], tags, query.get("delegate", "").strip(), query.get("q", "")
    )
    found, problem = [], ""
    try:
        found = list(
            islice(find_tickets(reader, wanted, context.cursor("before"), True), SHOWN + 1)
        )
    except Refusal as refusal:
        problem = str(refusal)
    return Screen(
        "tickets.html",
        state=state,
        is_filtered=bool(tags or wanted.delegate or wanted.text),
        problem=problem,
        tags=_tags(reader),
        found=[(show_ticket(reader, it), _tags_on(reader, it)) for it in found[:SHOWN]],
        older=found[SHOWN - 1].number if len(found) > SHOWN else 0,
    )


@PAGES.at("/tickets/new")
def new_ticket(context: PageContext) -> Screen:
    return Screen("new_ticket.html")


@PAGES.at("/tickets/{id}")
def ticket(context: PageContext, id: str) -> Screen:
    reader = context.reader
    row = reader.find(TICKETS, id)
    history, own = context.window([history_index(row.id)], SHOWN), _tags_on(reader, row)
    delegations = reader.scan(delegations_index(row.id), limit=SHOWN, newest_first=True)
    past = [reader.need(DELEGATIONS, id) for id in delegations if id != row.delegation]
    work = reader.scan(work_index(row.id), limit=SHOWN, newest_first=True)
    return Screen(
        "ticket.html",
        ticket=show_ticket(reader, row),
        own_tags=own,
        tags=own + [tag for tag in _tags(reader) if tag not in own],
        reasons=get_args(Reason),
        events=[show_event(reader, row.id, seq) for seq in reversed(history.ids)],
        older=history.older,
        past=[show_delegation(reader, it) for it in past],
        work=[show_assignment(reader, reader.need(ASSIGNMENTS, id)) for id in work],
        flows={ids.public(ids.ASSIGNMENT, id): reader.get(FLOW_PLACES, id) for id in work},
        merges=merge_requests_of(reader, work),
    )
