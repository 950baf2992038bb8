"""Routes for an Assignment's Flow, and for merge requests."""

from typing import get_args

from ...core.errors import Refusal
from ...core.tables import ASSIGNMENTS
from ...core.tickets.flow_rows import (
    FLOW_PLACES,
    MERGE_REQUESTS,
    merge_request_of,
    merge_requests_index,
)
from ...core.tickets.flow_views import (
    DiffView,
    FlowView,
    MergeRequestView,
    show_diff,
    show_flow,
    show_merge_request,
)
from ...core.tickets.merging import Abandon, Merge
from ...core.tickets.rows import TICKETS, work_index
from ...core.tickets.words import MergeState
from ...core.view import Disk
from .routing import Body, Page, Paging, get, page, post


@get("/v1/assignments/{id}/flow")
def get_flow(view: Disk, id: str) -> FlowView:
    """Show where an Assignment stands in its Flow."""
    place = view.get(FLOW_PLACES, view.find(ASSIGNMENTS, id).id)
    if place is None:
        raise Refusal("not_found", f"{id} is in no Flow")
    return show_flow(view, place)


class InMergeState(Paging, frozen=True):
    state: MergeState | None = None


@get("/v1/merge-requests")
def list_merge_requests(view: Disk, query: InMergeState) -> Page[MergeRequestView]:
    """List merge requests."""
    states = [query.state] if query.state else get_args(MergeState)
    indexes = [merge_requests_index(state) for state in states]
    return page(
        view, indexes, query, lambda id: show_merge_request(view, view.need(MERGE_REQUESTS, id))
    )


@get("/v1/tickets/{id}/merge-requests")
def list_ticket_merge_requests(view: Disk, id: str, query: Paging) -> Page[MergeRequestView]:
    """List the merge requests of the work on a ticket."""

    def show(assignment: int) -> MergeRequestView | None:
        merge = merge_request_of(view, assignment)
        return show_merge_request(view, merge) if merge else None

    return page(view, [work_index(view.find(TICKETS, id).id)], query, show)


@get("/v1/merge-requests/{id}")
def get_merge_request(view: Disk, id: str) -> MergeRequestView:
    """Show a merge request, with its reviews and the verdict that counts."""
    return show_merge_request(view, view.find(MERGE_REQUESTS, id))


@get("/v1/merge-requests/{id}/diff")
def get_diff(view: Disk, id: str) -> DiffView:
    """Show the diff that was last submitted for review."""
    return show_diff(view, view.find(MERGE_REQUESTS, id))


class SeenCommit(Body, frozen=True):
    expected_commit: str


@post("/v1/merge-requests/{id}/merge")
def merge(id: str, body: SeenCommit) -> Merge:
    """Ask for the merge. Its `chore` is null again once the Host is through with it."""
    return Merge(id, body.expected_commit)


@post("/v1/merge-requests/{id}/abandon")
def abandon(id: str) -> Abandon:
    """Stop the work and remove its clone. The branch keeps what was submitted."""
    return Abandon(id)
