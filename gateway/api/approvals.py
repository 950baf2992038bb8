"""Routes for approvals and grants."""

from typing import Literal, get_args

from ...core.approvals.grants import RevokeGrant
from ...core.approvals.rows import APPROVALS, GRANTS, GrantState, approvals_index, grants_index
from ...core.approvals.rules import DecideApproval
from ...core.approvals.views import ApprovalView, GrantView, show_approval, show_grant
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import ApprovalState
from ..site import Site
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


class InGrantState(Paging, frozen=True):
    state: Literal["active", "revoked", "any"] = "active"
    bot: str = ""


@ROUTES.get("/v1/grants")
def list_grants(site: Site, reader: Disk, query: InGrantState) -> Page[GrantView]:
    """List grants: by default, those in force."""
    if query.bot:
        site.home.profile(query.bot)
    states = get_args(GrantState) if query.state == "any" else [query.state]
    indexes = [grants_index(state, query.bot) for state in states]
    return page(reader, indexes, query, lambda id: show_grant(reader, reader.need(GRANTS, id)))


@ROUTES.get("/v1/grants/{id}")
def get_grant(reader: Disk, id: str) -> GrantView:
    """Show a grant."""
    return show_grant(reader, reader.find(GRANTS, id))


ROUTES.operation("/v1/grants/{id}/revoke", RevokeGrant, form=True)
