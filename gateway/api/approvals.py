"""Routes for approvals."""

from typing import get_args

from ...core.approvals.rows import APPROVALS, approvals_index
from ...core.approvals.rules import DecideApproval
from ...core.approvals.views import ApprovalView, show_approval
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import ApprovalState
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


class InApprovalState(Paging, frozen=True):
    state: ApprovalState | None = None


@ROUTES.get("/v1/approvals")
def list_approvals(reader: Disk, query: InApprovalState) -> Page[ApprovalView]:
    """List approvals."""
    states = [query.state] if query.state else get_args(ApprovalState)
    indexes = [approvals_index(state) for state in states]
    return page(
        reader, indexes, query, lambda id: show_approval(reader, reader.need(APPROVALS, id))
    )


@ROUTES.get("/v1/approvals/{id}")
def get_approval(reader: Disk, id: str) -> ApprovalView:
    """Show an approval."""
    return show_approval(reader, reader.find(APPROVALS, id))


ROUTES.operation("/v1/approvals/{id}", DecideApproval, form=True, body_name="Decision")
