"""Routes for an Assignment's Flow, and for merge requests."""

from typing import get_args

from ...core.assignments.rows import ASSIGNMENTS
from ...core.errors import Refusal
from ...core.flows.rows import FLOW_PLACES
from ...core.flows.views import FlowView, show_flow
from ...core.kernel.reader import Disk
from ...core.merge_requests.held_starts import StartWork
from ...core.merge_requests.merging import Abandon, Merge
from ...core.merge_requests.rows import (
    MERGE_REQUESTS,
    MergeState,
    merge_request_of,
    merge_requests_index,
)
from ...core.merge_requests.trials import StartDelegation
from ...core.merge_requests.views import DiffView, MergeRequestView, show_diff, show_merge_request
from ...core.tickets.rows import TICKETS, work_index
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


@ROUTES.get("/v1/assignments/{id}/flow")
def get_flow(reader: Disk, id: str) -> FlowView:
    """Show where an Assignment stands in its Flow."""
    place = reader.get(FLOW_PLACES, reader.find(ASSIGNMENTS, id).id)
    if place is None:
        raise Refusal("not_found", f"{id} is in no Flow")
    return show_flow(reader, place)


class InMergeState(Paging, frozen=True):
    state: MergeState | None = None


@ROUTES.get("/v1/merge-requests")
def list_merge_requests(reader: Disk, query: InMergeState) -> Page[MergeRequestView]:
    """List merge requests."""
    states = [query.state] if query.state else get_args(MergeState)
    indexes = [merge_requests_index(state) for state in states]
    return page(
        reader,
        indexes,
        query,
        lambda id: show_merge_request(reader, reader.need(MERGE_REQUESTS, id)),
    )


@ROUTES.get("/v1/tickets/{id}/merge-requests")
def list_ticket_merge_requests(reader: Disk, id: str, query: Paging) -> Page[MergeRequestView]:
    """List the merge requests of the work on a ticket."""

    def show(assignment: int) -> MergeRequestView | None:
        merge = merge_request_of(reader, assignment)
        return show_merge_request(reader, merge) if merge else None

    return page(reader, [work_index(reader.find(TICKETS, id).id)], query, show)


@ROUTES.get("/v1/merge-requests/{id}")
def get_merge_request(reader: Disk, id: str) -> MergeRequestView:
    """Show a merge request, with its reviews and the verdict that counts."""
    return show_merge_request(reader, reader.find(MERGE_REQUESTS, id))


@ROUTES.get("/v1/merge-requests/{id}/diff")
def get_diff(reader: Disk, id: str) -> DiffView:
    """Show the diff that was last submitted for review."""
    return show_diff(reader, reader.find(MERGE_REQUESTS, id))


ROUTES.operation("/v1/delegations/{id}/start", StartDelegation, form=True)
ROUTES.operation("/v1/merge-requests/{id}/start", StartWork, form=True, body_name="NewStart")
ROUTES.operation("/v1/merge-requests/{id}/merge", Merge, form=True, body_name="SeenCommit")
ROUTES.operation("/v1/merge-requests/{id}/abandon", Abandon, form=True)
