"""The pages of tickets."""

import re
from itertools import islice
from typing import get_args

from ....core.assignments.rows import ASSIGNMENTS
from ....core.assignments.views import show_assignment
from ....core.errors import Refusal
from ....core.flows.rows import FLOW_PLACES
from ....core.kernel import ids
from ....core.kernel.reader import Disk
from ....core.sources.tables import SOURCES
from ....core.tickets.rows import (
    DELEGATIONS,
    TAGS,
    TAGS_INDEX,
    TICKETS,
    Ticket,
    delegations_index,
    whole_history,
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
    title_and_body,
)
from ....core.tickets.vocabulary import TICKET, CaseState, Reason, Relation
from ..page_context import PageContext, Pages, Screen
from .merge_requests import merge_requests_of

PAGES = Pages()

SHOWN = 30
RELATIONS_SHOWN = 50
_ID = re.compile(rf"(?:{TICKET}_|#)?([0-9]{{1,18}})", re.IGNORECASE)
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


def _named(reader: Disk, text: str) -> Ticket | None:
    named = _ID.fullmatch(text.strip())
    return reader.get(TICKETS, int(named[1])) if named else None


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
    if (named := _named(reader, wanted.text)) and not context.cursor("before"):
        # A ticket that is asked for by its id is found whatever the other filters say.
        found = [named, *(it for it in found if it.id != named.id)]
    return Screen(
        "tickets.html",
        state=state,
        is_filtered=bool(tags or wanted.delegate or wanted.text),
        problem=problem,
        tags=_tags(reader),
        found=[(show_ticket(reader, it), _tags_on(reader, it)) for it in found[:SHOWN]],
        older=found[SHOWN - 1].number if len(found) > SHOWN else 0,
    )


@PAGES.at("/tags")
def all_tags(context: PageContext) -> Screen:
    reader, window = context.reader, context.window([TAGS_INDEX], TAGS_OFFERED)
    shown = [show_tag(reader, reader.need(TAGS, id)) for id in window.ids]
    shown.sort(key=lambda tag: tag.name.casefold())
    return Screen("tags.html", tags=shown, older=window.older)


@PAGES.at("/tickets/new")
def new_ticket(context: PageContext) -> Screen:
    return Screen("new_ticket.html")


@PAGES.at("/tickets/{id}")
def ticket(context: PageContext, id: str) -> Screen:
    reader = context.reader
    row = reader.find(TICKETS, id)
    history, own = context.window(whole_history(row.id), SHOWN), _tags_on(reader, row)
    delegations = reader.scan(delegations_index(row.id), limit=SHOWN, newest_first=True)
    past = [reader.need(DELEGATIONS, id) for id in delegations if id != row.delegation]
    work = reader.scan(work_index(row.id), limit=SHOWN, newest_first=True)
    shown, held = show_ticket(reader, row), reader.get(DELEGATIONS, row.delegation)
    source = reader.get(SOURCES, held.source) if held else None
    recent = islice(find_tickets(reader, TicketFilter("open"), newest_first=True), SHOWN)
    return Screen(
        "ticket.html",
        ticket=shown,
        can_retry=source
        and source.state == "needs_repair"
        and not context.is_gone(source.origin.bot),
        related=[
            (it, show_ticket(reader, reader.find(TICKETS, it.ticket_id)))
            for it in shown.relations[:RELATIONS_SHOWN]
        ],
        relations=get_args(Relation),
        others=[
            (ids.public(TICKET, it.id), title_and_body(reader, it)[0])
            for it in recent
            if it.id != row.id
        ],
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
