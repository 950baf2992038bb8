"""Routes for Turns, Assignments and approvals."""

from typing import Literal, get_args

from ...core.history import EntryView, show_entry
from ...core.rows import transcript_of
from ...core.rules.approvals import DecideApproval
from ...core.rules.control import ResumeAssignment, StopAssignment, StopTurn
from ...core.tables import (
    APPROVALS,
    ASSIGNMENTS,
    TURNS,
    approvals_index,
    assignments_index,
    transcript_index,
    turns_index,
)
from ...core.view import Disk
from ...core.views import (
    ApprovalView,
    AssignmentView,
    TurnView,
    show_approval,
    show_assignment,
    show_turn,
)
from ...core.words import OWNER, ApprovalState
from ..site import Site
from .routing import Body, Page, Paging, get, page, post


@get("/v1/bots/{bot}/turns")
def list_turns(site: Site, view: Disk, bot: str, query: Paging) -> Page[TurnView]:
    """List the Turns of the bot's Orchestrator."""
    site.profile(bot)
    return page(view, [turns_index(bot)], query, lambda id: show_turn(view, view.need(TURNS, id)))


@get("/v1/turns/{id}")
def get_turn(view: Disk, id: str) -> TurnView:
    """Show a Turn."""
    return show_turn(view, view.find(TURNS, id))


@post("/v1/turns/{id}/stop")
def stop_turn(id: str) -> StopTurn:
    """Stop a Turn. Its Sources then need repair."""
    return StopTurn(id, OWNER)


@get("/v1/bots/{bot}/assignments")
def list_assignments(site: Site, view: Disk, bot: str, query: Paging) -> Page[AssignmentView]:
    """List the bot's Assignments."""
    site.profile(bot)
    index = assignments_index(bot)
    return page(view, [index], query, lambda id: show_assignment(view, view.need(ASSIGNMENTS, id)))


@get("/v1/assignments/{id}")
def get_assignment(view: Disk, id: str) -> AssignmentView:
    """Show an Assignment."""
    return show_assignment(view, view.find(ASSIGNMENTS, id))


@get("/v1/assignments/{id}/transcript")
def get_assignment_transcript(view: Disk, id: str, query: Paging) -> Page[EntryView]:
    """List an Assignment's model messages, tool calls and results."""
    found = view.find(ASSIGNMENTS, id)
    index = transcript_index(transcript_of(found.bot, found.conversation, found.id))
    return page(view, [index], query, lambda seq: show_entry(view, seq))


@post("/v1/assignments/{id}/stop")
def stop_assignment(id: str) -> StopAssignment:
    """Stop an Assignment. Only a person can start it again."""
    return StopAssignment(id, OWNER)


class Request(Body, frozen=True):
    text: str = ""


@post("/v1/assignments/{id}/resume")
def resume_assignment(id: str, body: Request) -> ResumeAssignment:
    """Start an Assignment again, with a request if one is given."""
    return ResumeAssignment(id, body.text, OWNER)


class InApprovalState(Paging, frozen=True):
    state: ApprovalState | None = None


@get("/v1/approvals")
def list_approvals(view: Disk, query: InApprovalState) -> Page[ApprovalView]:
    """List approvals."""
    states = [query.state] if query.state else get_args(ApprovalState)
    indexes = [approvals_index(state) for state in states]
    return page(view, indexes, query, lambda id: show_approval(view, view.need(APPROVALS, id)))


@get("/v1/approvals/{id}")
def get_approval(view: Disk, id: str) -> ApprovalView:
    """Show an approval."""
    return show_approval(view, view.find(APPROVALS, id))


class Decision(Body, frozen=True):
    decision: Literal["allow", "deny"]
    reason: str | None = None


@post("/v1/approvals/{id}")
def decide_approval(id: str, body: Decision) -> DecideApproval:
    """Allow or deny one call."""
    return DecideApproval(id, body.decision, body.reason or "", OWNER)
