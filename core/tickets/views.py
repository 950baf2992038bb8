"""Tickets, their history, tags and Delegations as people, programs and models see them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, json
from msgspec.structs import asdict

from ..assignments.rows import ASSIGNMENTS, SLOT_WISHES, reports_index
from ..forges.rows import PULL_REQUESTS
from ..kernel import ids
from ..kernel.reader import FORGOTTEN, Reader
from ..kernel.times import moment
from ..kernel.vocabulary import SourceState
from ..merge_requests.facts import MergeFact
from ..merge_requests.history import line_of
from ..merge_requests.rows import MERGE_REQUEST, TRIALS, merge_request_of
from ..sources.tables import SOURCES
from ..transcripts.rows import transcript_index
from ..turns.facts import TurnFact
from ..turns.rows import transcript_of
from ..turns.tables import TURNS
from . import facts
from .rows import (
    DELEGATIONS,
    TAGS,
    TICKETS,
    Account,
    Delegation,
    Tag,
    Ticket,
    texts_index,
    work_index,
)
from .vocabulary import (
    DELEGATION,
    EVENT,
    MIRRORED,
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


def show_tag(reader: Reader, tag: Tag) -> TagView:
    return TagView(ids.public(TAG, tag.id), reader.text(tag.name), tag.version, tag.deleted)


def tags_on(reader: Reader, ticket: Ticket) -> list[Tag]:
    return [tag for id in ticket.tags if not (tag := reader.need(TAGS, id)).deleted]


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
    # Why `delivery` is `failed`, or `trial` is `held`.
    failure: str | None = None
    # Set while the bot's wake waits for set-up and the check to pass on the target.
    trial: Literal["trying", "held"] | None = None


def account_in(reader: Reader, seq: int) -> Account:
    if not seq:
        return Account()
    record = reader.record(seq)
    return Account(progress=FORGOTTEN) if record.erased else json.decode(record.text, type=Account)


def show_delegation(reader: Reader, row: Delegation) -> DelegationView:
    account = account_in(reader, row.account)
    delivery = DELIVERY[reader.need(SOURCES, row.source).state] if row.source else "saved"
    is_owed = bool(row.bot) and row.status != "done" and not (row.ended or row.asks)
    ticket = reader.need(TICKETS, row.ticket)
    is_owed = is_owed and not (ticket.reason or ticket.waiter)
    failure = _why_failed(reader, row.source) if delivery == "failed" else None
    trial = reader.get(TRIALS, row.id)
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
        stalled=is_owed and delivery != "saved" and not _is_under_way(reader, row),
        ended=row.ended,
        delegated_by=row.made_by.name,
        created_at=moment(row.created_at),
        updated_at=moment(row.updated_at),
        failure=reader.text(trial.trouble) if trial and trial.state == "held" else failure,
        trial=trial.state if trial and trial.state != "over" else None,
    )


def _why_failed(reader: Reader, source_id: int) -> str:
    source = reader.need(SOURCES, source_id)
    turn = reader.get(TURNS, source.turn)
    if turn and turn.reason:
        return f"Turn {turn.number} {turn.state}: {reader.text(turn.reason)}"
    if source.state == "dismissed":
        return "It was dismissed before a Turn took it."
    return "A chain of Turns reached its bound before it was read."


def _is_under_way(reader: Reader, row: Delegation) -> bool:
    """Whether work on the ticket runs, or something is due to wake the bot for it."""
    transcript = transcript_of(row.bot, conversation_of(row.ticket))
    for seq in reader.scan(transcript_index(transcript), limit=1, newest_first=True):
        fact = reader.record(seq).fact
        if isinstance(fact, TurnFact) and reader.need(TURNS, fact.turn).is_live:
            return True
    if (wish := reader.get(SLOT_WISHES, transcript)) and wish.waiting:
        return True
    return any(
        _is_busy(reader, id) for id in reader.walk(work_index(row.ticket), newest_first=True)
    )


def _is_busy(reader: Reader, assignment: int) -> bool:
    merge = merge_request_of(reader, assignment)
    pull = reader.get(PULL_REQUESTS, merge.id) if merge else None
    # What happens next on the forge wakes the bot, unless newer work has yet to get there.
    if merge and pull and not pull.has_ended and merge.commit in (pull.owed, pull.pushed):
        return True
    if reader.need(ASSIGNMENTS, assignment).in_turn or (merge and merge.chore):
        return True
    recent = reader.scan(reports_index(assignment), limit=RECENT_REPORTS, newest_first=True)
    return any(
        source.state in ("pending", "observed") and source.verdict.wake in ("now", "digest")
        for source in (reader.need(SOURCES, id) for id in recent)
    )


class Closure(Struct, frozen=True):
    reason: Reason
    explanation: str


class RelationView(Struct, frozen=True):
    relation: Relation
    ticket_id: str


class AwaitedMerge(Struct, frozen=True):
    merge_request_id: str
    commit: str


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
    # The merge for which a bot awaits a person's approval, and the commits that have one.
    awaited_merge: AwaitedMerge | None = None
    approved_commits: tuple[str, ...] = ()


def title_and_body(reader: Reader, ticket: Ticket) -> tuple[str, str]:
    title, _, body = reader.text(ticket.text).partition("\n")
    return title, body


def show_ticket(reader: Reader, ticket: Ticket) -> TicketView:
    title, body = title_and_body(reader, ticket)
    current = reader.need(DELEGATIONS, ticket.delegation) if ticket.delegation else None
    awaited = AwaitedMerge(ids.public(MERGE_REQUEST, ticket.awaited_merge), ticket.awaited_commit)
    return TicketView(
        id=ids.public(TICKET, ticket.id),
        title=title,
        body=body,
        state=ticket.state,
        closure=Closure(ticket.reason, reader.text(ticket.closure)) if ticket.reason else None,
        condition=ticket.condition,
        tag_ids=[ids.public(TAG, tag.id) for tag in tags_on(reader, ticket)],
        relations=[RelationView(how, ids.public(TICKET, id)) for how, id in ticket.relations],
        version=ticket.version,
        delegation=show_delegation(reader, current) if current else None,
        conversation=conversation_of(ticket.id),
        trusted=ticket.trusted,
        created_by=ticket.made_by.name,
        created_at=moment(ticket.created_at),
        updated_at=moment(ticket.updated_at),
        awaited_merge=awaited if ticket.waiter and ticket.awaited_commit else None,
        approved_commits=ticket.approved_commits,
    )


class TicketEventView(Struct, frozen=True):
    id: str
    # The Fact's, such as `ticket_commented`.
    type: str
    at: datetime
    author: Literal["human", "bot", "system"]
    by: str
    # What was done, in the Host's words; and what was written with it.
    summary: str
    text: str
    # For an edit: the title and body that it replaced.
    old_text: str | None = None
    # For a line about a review or a merge.
    merge_request_id: str | None = None


def _text_before(reader: Reader, id: int, seq: int) -> str:
    """A ticket's title and body, or a tag's name, as it was before that Fact."""
    (given,) = reader.scan(texts_index(id), seq, limit=1, newest_first=True)
    return reader.text(given)


def show_event(reader: Reader, ticket: int, seq: int) -> TicketEventView:
    """Shows a record that the ticket's history or comments list."""
    record = reader.record(seq)
    fact = record.fact
    if isinstance(fact, MergeFact):
        line = line_of(reader, seq, fact)
        return TicketEventView(
            id=ids.public(EVENT, seq),
            type=record.type,
            at=moment(record.at),
            author=line.author,
            by=line.by,
            summary=line.summary,
            text=line.text,
            merge_request_id=ids.public(MERGE_REQUEST, fact.merge_request),
        )
    is_edit = isinstance(fact, facts.TicketEdited)
    assert isinstance(fact, facts.TicketCreated | facts.TicketFact)
    if isinstance(fact, facts.DelegationUpdated):
        said = asdict(account_in(reader, seq)).items()
        text = "\n".join(f"{name}: {value}" for name, value in said if value)
    else:
        text = reader.text((isinstance(fact, facts.TicketCommented) and fact.message) or seq)
    return TicketEventView(
        id=ids.public(EVENT, seq),
        type=record.type,
        at=moment(record.at),
        author="bot" if fact.by.bot else "human",
        by=fact.by.name,
        summary=_summary(reader, ticket, seq, fact) or record.type.removeprefix("ticket_"),
        text=text,
        old_text=_text_before(reader, ticket, seq) if is_edit else None,
    )


def _for_commits(*commits: str) -> str:
    return f" for commit {', '.join(it[:12] for it in commits)}" if any(commits) else ""


def _summary(reader: Reader, ticket: int, seq: int, fact: object) -> str:
    match fact:
        case facts.TicketClosed():
            return f"closed as {fact.reason}"
        case facts.ConditionSet():
            return f"set the approval condition to {fact.state}{_for_commits(*fact.commits)}"
        case facts.ConditionAwaited():
            return f"waits for a person's approval{_for_commits(fact.commit)}"
        case facts.TicketTagged():
            names = ", ".join(_text_before(reader, id, seq) for id in fact.tags)
            return f"set the tags to {names}" if names else "removed the tags"
        case facts.TicketsRelated():
            is_mine = fact.ticket == ticket
            other = ids.public(TICKET, fact.other if is_mine else fact.ticket)
            relation = fact.relation if is_mine else MIRRORED[fact.relation]
            return f"{'removed' if fact.removed else 'added'} the relation {relation} {other}"
        case facts.TicketDelegated():
            return f"delegated to {fact.bot or fact.person}"
        case facts.DelegationUpdated():
            return f"reported {fact.status} on {ids.public(DELEGATION, fact.delegation)}"
        case facts.DelegationAnswered():
            return f"answered {ids.public(DELEGATION, fact.delegation)}"
        case facts.DelegationReleased():
            return f"released {ids.public(DELEGATION, fact.delegation)}"
        case facts.AssignmentBound():
            assignment = ids.public(ids.ASSIGNMENT, fact.assignment)
            return f"put {assignment} to work under {ids.public(DELEGATION, fact.delegation)}"
    return ""
