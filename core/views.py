"""Rows as people, programs and models see them: public ids, times and text."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, json

from . import ids
from .facts.sources import MessageSent, SourceAdmitted
from .prompt import Usage
from .record import Record
from .rows import Approval, Assignment, Source, Turn
from .tables import TURNS
from .view import FORGOTTEN, View
from .words import Activity, ApprovalState, Author, Hold, Kind, Role, SourceState, TurnState, Wake


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def moment_or_none(at: float | None) -> datetime | None:
    return None if at is None else datetime.fromtimestamp(at, UTC)


def _public(prefix: str, seqs: tuple[int, ...]) -> list[str]:
    return [ids.public(prefix, seq) for seq in seqs]


class SourceView(Struct, frozen=True):
    id: str
    bot: str
    kind: Kind
    author: Author
    sender: str
    conversation: str
    topic: str | None
    text: str
    file_ids: list[str]
    wake: Wake
    rule: str
    state: SourceState
    trusted: bool
    late: bool
    admitted_at: datetime
    observed_at: datetime | None
    handled_at: datetime | None
    turn_id: str | None
    status: str | None
    expects_reply: bool
    assignment_id: str | None
    assignment_turn: int | None
    related_report_id: str | None


def source_view(source: Source, text: str) -> SourceView:
    origin = source.origin
    # By position: each admission makes one, and keywords are matched one by one.
    return SourceView(
        ids.public(ids.SOURCE, source.id),
        origin.bot,
        origin.kind,
        origin.author,
        origin.sender,
        source.conversation,
        origin.topic or None,
        text,
        _public(ids.FILE, source.files) if source.files else [],
        source.verdict.wake,
        source.verdict.rule,
        source.state,
        origin.trusted,
        origin.late,
        moment(source.admitted_at),
        moment_or_none(source.observed_at),
        moment_or_none(source.handled_at),
        ids.optional(ids.TURN, source.turn),
        origin.status or None,
        origin.expects_reply,
        ids.optional(ids.ASSIGNMENT, origin.assignment),
        origin.assignment_turn or None,
        ids.optional(ids.SOURCE, origin.related_report),
    )


def show_source(view: View, source: Source) -> SourceView:
    return source_view(source, view.text(source.id))


class TurnView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    assignment_id: str | None
    number: int
    state: TurnState
    hold: Hold | None
    reason: str | None
    source_ids: list[str]
    woke_by: list[str]
    late: bool
    trusted: bool
    steps: int
    usage: Usage
    money: float
    started_at: datetime
    ended_at: datetime | None


def show_turn(view: View, turn: Turn) -> TurnView:
    return TurnView(
        id=ids.public(ids.TURN, turn.id),
        bot=turn.bot,
        conversation=turn.conversation,
        assignment_id=ids.optional(ids.ASSIGNMENT, turn.assignment),
        number=turn.number,
        state=turn.state,
        hold=turn.hold,
        reason=view.text(turn.reason) if turn.reason else None,
        source_ids=_public(ids.SOURCE, turn.source_ids),
        woke_by=_public(ids.SOURCE, turn.woke_by),
        late=turn.late,
        trusted=turn.trusted,
        steps=turn.steps,
        usage=turn.usage,
        money=turn.money,
        started_at=moment(turn.started_at),
        ended_at=moment_or_none(turn.ended_at),
    )


class AssignmentView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    title: str
    role: Role
    activity: Activity
    turns: int
    stopped_by: str | None
    created_at: datetime


def activity_of(view: View, assignment: Assignment) -> Activity:
    if assignment.stopped_by:
        return "stopped"
    turn = view.get(TURNS, assignment.last_turn)
    if turn is None or turn.state == "succeeded":
        return "idle"
    return "awaiting_approval" if turn.hold == "approval" else turn.state


def show_assignment(view: View, assignment: Assignment) -> AssignmentView:
    return AssignmentView(
        id=ids.public(ids.ASSIGNMENT, assignment.id),
        bot=assignment.bot,
        conversation=assignment.conversation,
        title=view.text(assignment.id),
        role=assignment.role,
        activity=activity_of(view, assignment),
        turns=assignment.turns,
        stopped_by=assignment.stopped_by or None,
        created_at=moment(assignment.created_at),
    )


class ApprovalView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    assignment_id: str
    tool: str
    arguments: dict[str, Any]
    state: ApprovalState
    asked_at: datetime
    expires_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None


def show_approval(view: View, approval: Approval) -> ApprovalView:
    return ApprovalView(
        id=ids.public(ids.APPROVAL, approval.id),
        bot=approval.bot,
        conversation=approval.conversation,
        assignment_id=ids.public(ids.ASSIGNMENT, approval.assignment),
        tool=approval.tool,
        arguments=json.decode(view.record(approval.id).text or "{}"),
        state=approval.state,
        asked_at=moment(approval.asked_at),
        expires_at=moment(approval.expires_at),
        decided_by=approval.decided_by or None,
        decided_at=moment_or_none(approval.decided_at),
        reason=view.text(approval.reason) or None if approval.reason else None,
    )


class MessageView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    author: Author
    sender: str
    text: str
    file_ids: list[str]
    at: datetime
    turn_id: str | None = None
    approval_id: str | None = None


def show_message(record: Record) -> MessageView:
    """Of a record that a Conversation's index of messages lists."""
    fact, text = record.fact, FORGOTTEN if record.erased else record.text
    assert isinstance(fact, SourceAdmitted | MessageSent)
    rest = text, _public(ids.FILE, fact.files), moment(record.at)
    if isinstance(fact, SourceAdmitted):
        origin, conversation = fact.origin, fact.verdict.route or fact.origin.conversation
        id = ids.public(ids.SOURCE, record.seq)
        return MessageView(id, origin.bot, conversation, origin.author, origin.sender, *rest)
    return MessageView(
        ids.public(ids.MESSAGE, record.seq),
        fact.bot,
        fact.conversation,
        fact.author,
        fact.bot if fact.author == "bot" else "host",
        *rest,
        ids.optional(ids.TURN, fact.turn),
        ids.optional(ids.APPROVAL, fact.approval),
    )
