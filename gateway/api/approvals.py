"""Routes for approvals."""

from typing import Literal, get_args

from ...core.approvals.rows import APPROVALS, approvals_index
from ...core.approvals.rules import DecideApproval
from ...core.approvals.views import ApprovalView, show_approval
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import OWNER, ApprovalState
from .routing import Body, Page, Paging, get, page, post


class InApprovalState(Paging, frozen=True):
    state: ApprovalState | None = None


@get("/v1/approvals")
def list_approvals(reader: Disk, query: InApprovalState) -> Page[ApprovalView]:
    """List approvals."""
    states = [query.state] if query.state else get_args(ApprovalState)
    indexes = [approvals_index(state) for state in states]
    return page(
        reader, indexes, query, lambda id: show_approval(reader, reader.need(APPROVALS, id))
    )


@get("/v1/approvals/{id}")
def get_approval(reader: Disk, id: str) -> ApprovalView:
    """Show an approval."""
    return show_approval(reader, reader.find(APPROVALS, id))


class Decision(Body, frozen=True):
    decision: Literal["allow", "deny"]
    reason: str | None = None


@post("/v1/approvals/{id}")
def decide_approval(id: str, body: Decision) -> DecideApproval:
    """Allow or deny one call."""
    return DecideApproval(id, body.decision, body.reason or "", OWNER)
