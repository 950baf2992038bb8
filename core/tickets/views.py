"""Tickets, tags and Delegations as people, programs and models see them."""

from datetime import datetime

from msgspec import Struct, json

from .. import ids
from ..record import TurnFact
from ..rows import transcript_of
from ..tables import ASSIGNMENTS, SLOT_WISHES, SOURCES, TURNS, reports_index, transcript_index
from ..view import FORGOTTEN, View
from ..views import moment
from ..words import SourceState
from .flow_rows import merge_request_of
from .rows import DELEGATIONS, TAGS, Account, Delegation, Tag, Ticket, work_index
from .words import (
    DELEGATION,
    TAG,
    TICKET,
    CaseState,
    Condition,
    Delivery,
    Ending,
    Reason,
    Relation,
    Status,
    conversation_of,
)

DELIVERY: dict[SourceState, Delivery] = {
    "pending": "saved",
    "observed": "observed",
    "handled": "observed",
    "needs_repair": "failed",
    "dismissed": "failed",
}
RECENT_REPORTS = 20


class TagView(Struct, frozen=True):
    id: str
    name: str
    version: int
    deleted: bool


def show_tag(view: View, tag: Tag) -> TagView:
    return TagView(ids.public(TAG, tag.id), view.text(tag.name), tag.version, tag.deleted)


def tags_on(view: View, ticket: Ticket) -> list[Tag]:
    return [tag for id in ticket.tags if not (tag := view.need(TAGS, id)).deleted]


class DelegationView(Struct, frozen=True):
    id: str
    ticket_id: str
    bot: str | None
    person: str | None
    status: Status
    version: int
    waiting_reason: str | None
    progress: str | None
    next_action: str | None
    result: str | None
    delivery: Delivery
    # The Source that `delivery` speaks of; a retry of it mends a failure.
    source_id: str | None
    open_question: bool
    stalled: bool
    # Null while it is the current one.
    ended: Ending | None
    delegated_by: str
    created_at: datetime
    updated_at: datetime


def account_in(view: View, seq: int) -> Account:
    if not seq:
        return Account()
    record = view.record(seq)
    return Account(progress=FORGOTTEN) if record.erased else json.decode(record.text, type=Account)


def show_delegation(view: View, row: Delegation) -> DelegationView:
    account = account_in(view, row.account)
    delivery = DELIVERY[view.need(SOURCES, row.source).state] if row.source else "saved"
    is_owed = bool(row.bot) and row.status != "done" and not (row.ended or row.asks)
    return DelegationView(
        id=ids.public(DELEGATION, row.id),
        ticket_id=ids.public(TICKET, row.ticket),
        bot=row.bot or None,
        person=row.person or None,
        status=row.status,
        version=row.version,
        waiting_reason=account.waiting_reason,
        progress=account.progress,
        next_action=account.next_action,
        result=account.result,
        delivery=delivery,
        source_id=ids.optional(ids.SOURCE, row.source),
        open_question=row.asks and not row.ended,
        stalled=is_owed and delivery != "saved" and not _is_under_way(view, row),
        ended=row.ended,
        delegated_by=row.made_by.name,
        created_at=moment(row.created_at),
        updated_at=moment(row.updated_at),
    )


def _is_under_way(view: View, row: Delegation) -> bool:
    """Whether work on the ticket runs, or something is due to wake the bot for it."""
    transcript = transcript_of(row.bot, conversation_of(row.ticket))
    for seq in view.scan(transcript_index(transcript), limit=1, newest_first=True):
        fact = view.record(seq).fact
        if isinstance(fact, TurnFact) and view.need(TURNS, fact.turn).is_live:
            return True
    if (wish := view.get(SLOT_WISHES, transcript)) and wish.waiting:
        return True
    return any(_is_busy(view, id) for id in view.walk(work_index(row.ticket), newest_first=True))


def _is_busy(view: View, assignment: int) -> bool:
    merge = merge_request_of(view, assignment)
    if view.need(ASSIGNMENTS, assignment).in_turn or (merge and merge.chore):
        return True
    recent = view.scan(reports_index(assignment), limit=RECENT_REPORTS, newest_first=True)
    return any(
        source.state in ("pending", "observed") and source.verdict.wake in ("now", "digest")
        for source in (view.need(SOURCES, id) for id in recent)
    )


class Closure(Struct, frozen=True):
    reason: Reason
    explanation: str


class RelationView(Struct, frozen=True):
    relation: Relation
    ticket_id: str


class TicketView(Struct, frozen=True):
    id: str
    title: str
    body: str
    state: CaseState
    closure: Closure | None
    condition: Condition
    tag_ids: list[str]
    relations: list[RelationView]
    version: int
    delegation: DelegationView | None
    conversation: str
    trusted: bool
    created_by: str
    created_at: datetime
    updated_at: datetime


def title_and_body(view: View, ticket: Ticket) -> tuple[str, str]:
    title, _, body = view.text(ticket.text).partition("\n")
    return title, body


def show_ticket(view: View, ticket: Ticket) -> TicketView:
    title, body = title_and_body(view, ticket)
    current = view.need(DELEGATIONS, ticket.delegation) if ticket.delegation else None
    return TicketView(
        id=ids.public(TICKET, ticket.id),
        title=title,
        body=body,
        state=ticket.state,
        closure=Closure(ticket.reason, view.text(ticket.closure)) if ticket.reason else None,
        condition=ticket.condition,
        tag_ids=[ids.public(TAG, tag.id) for tag in tags_on(view, ticket)],
        relations=[RelationView(how, ids.public(TICKET, id)) for how, id in ticket.relations],
        version=ticket.version,
        delegation=show_delegation(view, current) if current else None,
        conversation=conversation_of(ticket.id),
        trusted=ticket.trusted,
        created_by=ticket.made_by.name,
        created_at=moment(ticket.created_at),
        updated_at=moment(ticket.updated_at),
    )
