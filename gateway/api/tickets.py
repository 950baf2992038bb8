"""Routes for tickets, tags and Delegations."""

from itertools import islice
from typing import Annotated

from msgspec import Meta

from ...core.assignments.rows import ASSIGNMENTS
from ...core.assignments.views import AssignmentView, show_assignment
from ...core.kernel.reader import Disk
from ...core.tickets import cases, delegations, tags
from ...core.tickets.rows import (
    DELEGATIONS,
    TAGS,
    TAGS_INDEX,
    TICKETS,
    comments_index,
    delegations_index,
    whole_history,
    work_index,
)
from ...core.tickets.search import TicketFilter, find_tickets
from ...core.tickets.views import (
    DelegationView,
    TagView,
    TicketEventView,
    TicketView,
    show_delegation,
    show_event,
    show_tag,
    show_ticket,
)
from ...core.tickets.vocabulary import CaseState
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


class TicketQuery(Paging, frozen=True):
    state: CaseState | None = None
    tag: Annotated[str, Meta(description="Ids or names, with commas; it must have all.")] = ""
    delegate: Annotated[str, Meta(description="The bot or person that holds it.")] = ""
    q: Annotated[str, Meta(description="Whole words of its title or body.")] = ""


@ROUTES.get("/v1/tickets", in_thread=True)
def list_tickets(reader: Disk, query: TicketQuery) -> Page[TicketView]:
    """List tickets, filtered."""
    names = tuple(filter(None, map(str.strip, query.tag.split(","))))
    wanted, limit = TicketFilter(query.state, names, query.delegate, query.q), query.limit
    found = list(
        islice(find_tickets(reader, wanted, query.after_id, query.newest_first), limit + 1)
    )
    cursor = str(found[limit - 1].number) if len(found) > limit else None
    return Page([show_ticket(reader, ticket) for ticket in found[:limit]], cursor)


@ROUTES.get("/v1/tickets/{id}")
def get_ticket(reader: Disk, id: str) -> TicketView:
    """Show a ticket."""
    return show_ticket(reader, reader.find(TICKETS, id))


@ROUTES.get("/v1/tickets/{id}/history")
def get_ticket_history(reader: Disk, id: str, query: Paging) -> Page[TicketEventView]:
    """List all that happened to a ticket, comments included."""
    ticket = reader.find(TICKETS, id).id
    return page(reader, whole_history(ticket), query, lambda seq: show_event(reader, ticket, seq))


@ROUTES.get("/v1/tickets/{id}/comments")
def list_comments(reader: Disk, id: str, query: Paging) -> Page[TicketEventView]:
    """List a ticket's comments."""
    ticket = reader.find(TICKETS, id).id
    return page(
        reader, [comments_index(ticket)], query, lambda seq: show_event(reader, ticket, seq)
    )


@ROUTES.get("/v1/tickets/{id}/assignments")
def list_ticket_assignments(reader: Disk, id: str, query: Paging) -> Page[AssignmentView]:
    """List the Assignments that are bound to a ticket."""
    index = work_index(reader.find(TICKETS, id).id)
    return page(
        reader, [index], query, lambda id: show_assignment(reader, reader.need(ASSIGNMENTS, id))
    )


@ROUTES.get("/v1/tickets/{id}/delegations")
def list_delegations(reader: Disk, id: str, query: Paging) -> Page[DelegationView]:
    """List a ticket's Delegations, past and current."""
    index = delegations_index(reader.find(TICKETS, id).id)
    return page(
        reader, [index], query, lambda id: show_delegation(reader, reader.need(DELEGATIONS, id))
    )


@ROUTES.get("/v1/delegations/{id}")
def get_delegation(reader: Disk, id: str) -> DelegationView:
    """Show a Delegation, with its delivery."""
    return show_delegation(reader, reader.find(DELEGATIONS, id))


@ROUTES.get("/v1/tags")
def list_tags(reader: Disk, query: Paging) -> Page[TagView]:
    """List the tags."""
    return page(reader, [TAGS_INDEX], query, lambda id: show_tag(reader, reader.need(TAGS, id)))


@ROUTES.get("/v1/tags/{id}")
def get_tag(reader: Disk, id: str) -> TagView:
    """Show a tag, by its id or its name."""
    return show_tag(reader, tags.find_tag(reader, id))


ROUTES.operation("/v1/tickets", cases.CreateTicket, form=True, body_name="NewTicket")
ROUTES.operation(
    "/v1/tickets/{id}/comments", cases.CommentOnTicket, form=True, body_name="NewComment"
)
ROUTES.operation("/v1/tickets/{id}/edit", cases.EditTicket, form=True, body_name="TicketEdit")
ROUTES.operation("/v1/tickets/{id}/close", cases.CloseTicket, form=True, body_name="NewClosure")
ROUTES.operation("/v1/tickets/{id}/reopen", cases.ReopenTicket, form=True, body_name="Seen")
ROUTES.operation(
    "/v1/tickets/{id}/condition", cases.SetCondition, form=True, body_name="NewCondition"
)
ROUTES.operation("/v1/tickets/{id}/tags", cases.SetTags, form=True, body_name="NewTags")
ROUTES.operation(
    "/v1/tickets/{id}/relations", cases.RelateTickets, form=True, body_name="NewRelation"
)
ROUTES.operation(
    "/v1/tickets/{id}/delegations",
    delegations.Delegate,
    form=True,
    name="delegate_ticket",
    body_name="NewDelegation",
)
ROUTES.operation(
    "/v1/delegations/{id}/answer", delegations.AnswerDelegation, form=True, body_name="NewAnswer"
)
ROUTES.operation(
    "/v1/delegations/{id}/release", delegations.ReleaseDelegation, form=True, body_name="Seen"
)
ROUTES.operation(
    "/v1/delegations/{id}/update",
    delegations.UpdateDelegation,
    form=True,
    body_name="DelegationUpdate",
)
ROUTES.operation("/v1/tags", tags.CreateTag, form=True, body_name="NewTag")
ROUTES.operation("/v1/tags/{id}/rename", tags.RenameTag, form=True, body_name="TagName")
ROUTES.operation("/v1/tags/{id}/delete", tags.DeleteTag, form=True, body_name="Seen")
