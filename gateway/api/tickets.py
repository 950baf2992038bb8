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
    Account,
    comments_index,
    delegations_index,
    history_index,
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
from ...core.tickets.vocabulary import CaseState, Condition, Reason, Relation, Status
from . import merge_requests  # noqa: F401  (registers its routes)
from .routing import Body, Page, Paging, get, page, post


class Seen(Body, frozen=True):
    expected_version: int


class NewTicket(Body, frozen=True):
    title: str
    body: str | None = None


@post("/v1/tickets")
def create_ticket(body: NewTicket) -> cases.CreateTicket:
    """Open a ticket. It wakes no one."""
    return cases.CreateTicket(body.title, body.body or "")


class TicketQuery(Paging, frozen=True):
    state: CaseState | None = None
    tag: Annotated[str, Meta(description="Ids or names, with commas; it must have all.")] = ""
    delegate: Annotated[str, Meta(description="The bot or person that holds it.")] = ""
    q: Annotated[str, Meta(description="Whole words of its title or body.")] = ""


@get("/v1/tickets", in_thread=True)
def list_tickets(reader: Disk, query: TicketQuery) -> Page[TicketView]:
    """List tickets, filtered."""
    names = tuple(filter(None, map(str.strip, query.tag.split(","))))
    wanted, limit = TicketFilter(query.state, names, query.delegate, query.q), query.limit
    found = list(
        islice(find_tickets(reader, wanted, query.after_id, query.newest_first), limit + 1)
    )
    cursor = str(found[limit - 1].number) if len(found) > limit else None
    return Page([show_ticket(reader, ticket) for ticket in found[:limit]], cursor)


@get("/v1/tickets/{id}")
def get_ticket(reader: Disk, id: str) -> TicketView:
    """Show a ticket."""
    return show_ticket(reader, reader.find(TICKETS, id))


@get("/v1/tickets/{id}/history")
def get_ticket_history(reader: Disk, id: str, query: Paging) -> Page[TicketEventView]:
    """List all that happened to a ticket, comments included."""
    ticket = reader.find(TICKETS, id).id
    return page(reader, [history_index(ticket)], query, lambda seq: show_event(reader, ticket, seq))


@get("/v1/tickets/{id}/comments")
def list_comments(reader: Disk, id: str, query: Paging) -> Page[TicketEventView]:
    """List a ticket's comments."""
    ticket = reader.find(TICKETS, id).id
    return page(
        reader, [comments_index(ticket)], query, lambda seq: show_event(reader, ticket, seq)
    )


@get("/v1/tickets/{id}/assignments")
def list_ticket_assignments(reader: Disk, id: str, query: Paging) -> Page[AssignmentView]:
    """List the Assignments that are bound to a ticket."""
    index = work_index(reader.find(TICKETS, id).id)
    return page(
        reader, [index], query, lambda id: show_assignment(reader, reader.need(ASSIGNMENTS, id))
    )


class NewComment(Body, frozen=True):
    text: str


@post("/v1/tickets/{id}/comments")
def comment_on_ticket(id: str, body: NewComment) -> cases.CommentOnTicket:
    """Comment on a ticket. It wakes the delegate."""
    return cases.CommentOnTicket(id, body.text)


class TicketEdit(Seen, frozen=True):
    title: str | None = None
    body: str | None = None


@post("/v1/tickets/{id}/edit")
def edit_ticket(id: str, body: TicketEdit) -> cases.EditTicket:
    """Change a ticket's title or body."""
    return cases.EditTicket(id, body.title, body.body, body.expected_version)


class NewClosure(Seen, frozen=True):
    reason: Reason
    explanation: str


@post("/v1/tickets/{id}/close")
def close_ticket(id: str, body: NewClosure) -> cases.CloseTicket:
    """Close a case, or correct its closure."""
    return cases.CloseTicket(id, body.reason, body.explanation, body.expected_version)


@post("/v1/tickets/{id}/reopen")
def reopen_ticket(id: str, body: Seen) -> cases.ReopenTicket:
    """Reopen a case."""
    return cases.ReopenTicket(id, body.expected_version)


class NewCondition(Seen, frozen=True):
    state: Condition


@post("/v1/tickets/{id}/condition")
def set_condition(id: str, body: NewCondition) -> cases.SetCondition:
    """Require a person's approval before a bot closes or merges, give it, or lift it."""
    return cases.SetCondition(id, body.state, body.expected_version)


class NewTags(Body, frozen=True):
    tag_ids: tuple[str, ...]
    expected_tag_ids: tuple[str, ...]


@post("/v1/tickets/{id}/tags")
def set_tags(id: str, body: NewTags) -> cases.SetTags:
    """Replace a ticket's tags."""
    return cases.SetTags(id, body.tag_ids, body.expected_tag_ids)


class NewRelation(Seen, frozen=True):
    relation: Relation
    ticket_id: str
    remove: bool = False


@post("/v1/tickets/{id}/relations")
def relate_tickets(id: str, body: NewRelation) -> cases.RelateTickets:
    """Add or remove a relation to another ticket."""
    return cases.RelateTickets(
        id, body.relation, body.ticket_id, body.expected_version, body.remove
    )


class NewDelegation(Body, frozen=True):
    expected_delegation_id: str | None = None
    bot: str | None = None
    person: str | None = None
    supersede: bool = False


@post("/v1/tickets/{id}/delegations")
def delegate_ticket(id: str, body: NewDelegation) -> delegations.Delegate:
    """Delegate a ticket to a bot or a person, or reissue it."""
    delegate = body.bot or "", body.person or ""
    return delegations.Delegate(id, *delegate, body.expected_delegation_id, body.supersede)


@get("/v1/tickets/{id}/delegations")
def list_delegations(reader: Disk, id: str, query: Paging) -> Page[DelegationView]:
    """List a ticket's Delegations, past and current."""
    index = delegations_index(reader.find(TICKETS, id).id)
    return page(
        reader, [index], query, lambda id: show_delegation(reader, reader.need(DELEGATIONS, id))
    )


@get("/v1/delegations/{id}")
def get_delegation(reader: Disk, id: str) -> DelegationView:
    """Show a Delegation, with its delivery."""
    return show_delegation(reader, reader.find(DELEGATIONS, id))


class NewAnswer(Seen, frozen=True):
    text: str


@post("/v1/delegations/{id}/answer")
def answer_delegation(id: str, body: NewAnswer) -> delegations.AnswerDelegation:
    """Answer the delegate. It wakes a bot, and leaves the status as it is."""
    return delegations.AnswerDelegation(id, body.text, body.expected_version)


@post("/v1/delegations/{id}/release")
def release_delegation(id: str, body: Seen) -> delegations.ReleaseDelegation:
    """End the current Delegation. It wakes no one and stops nothing."""
    return delegations.ReleaseDelegation(id, body.expected_version)


class DelegationUpdate(Seen, frozen=True):
    status: Status
    waiting_reason: str | None = None
    progress: str | None = None
    next_action: str | None = None
    result: str | None = None


@post("/v1/delegations/{id}/update")
def update_delegation(id: str, body: DelegationUpdate) -> delegations.UpdateDelegation:
    """Report on a Delegation that a person holds."""
    account = Account(body.waiting_reason, body.progress, body.next_action, body.result)
    return delegations.UpdateDelegation(id, body.expected_version, body.status, account)


class NewTag(Body, frozen=True):
    name: str


@post("/v1/tags")
def create_tag(body: NewTag) -> tags.CreateTag:
    """Create a tag."""
    return tags.CreateTag(body.name)


@get("/v1/tags")
def list_tags(reader: Disk, query: Paging) -> Page[TagView]:
    """List the tags."""
    return page(reader, [TAGS_INDEX], query, lambda id: show_tag(reader, reader.need(TAGS, id)))


@get("/v1/tags/{id}")
def get_tag(reader: Disk, id: str) -> TagView:
    """Show a tag, by its id or its name."""
    return show_tag(reader, tags.find_tag(reader, id))


class TagName(Seen, frozen=True):
    name: str


@post("/v1/tags/{id}/rename")
def rename_tag(id: str, body: TagName) -> tags.RenameTag:
    """Rename a tag. No ticket changes."""
    return tags.RenameTag(id, body.name, body.expected_version)


@post("/v1/tags/{id}/delete")
def delete_tag(id: str, body: Seen) -> tags.DeleteTag:
    """Delete a tag. No ticket shows it afterwards."""
    return tags.DeleteTag(id, body.expected_version)
