"""Flows, merge requests and reviews as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from .. import ids
from ..view import View
from ..views import moment
from .flow_facts import FlowMoved
from .flow_rows import (
    REVIEWS,
    FlowPlace,
    MergeRequest,
    Review,
    flow_index,
    folder_of,
    reviews_index,
    verdict_on,
)
from .rows import BINDINGS
from .words import DELEGATION, MERGE_REQUEST, TICKET, Chore, MergeState, ReviewVerdict

LISTED = 100


class MoveView(Struct, frozen=True):
    transition: str | None
    state: str
    note: str
    at: datetime


class FlowView(Struct, frozen=True):
    assignment_id: str
    flow: str
    state: str
    terminal: bool
    merge_request_id: str | None
    # The latest, oldest first.
    moves: list[MoveView]


def show_flow(view: View, place: FlowPlace) -> FlowView:
    seqs = view.scan(flow_index(place.id), limit=LISTED, newest_first=True)
    moves = [
        MoveView(fact.transition or None, fact.state, view.text(it.seq), moment(it.at))
        for it in map(view.record, reversed(seqs))
        if isinstance(fact := it.fact, FlowMoved)
    ]
    id, merge = ids.public(ids.ASSIGNMENT, place.id), place.merge_request
    return FlowView(
        id, place.flow, place.state, place.terminal, ids.optional(MERGE_REQUEST, merge), moves
    )


class ReviewView(Struct, frozen=True):
    reviewer_id: str
    commit: str
    verdict: ReviewVerdict | None
    findings: str | None
    # False once another commit or another review has taken its place.
    counts: bool
    started_at: datetime


def _show_review(view: View, merge: MergeRequest, review: Review) -> ReviewView:
    return ReviewView(
        reviewer_id=ids.public(ids.ASSIGNMENT, review.id),
        commit=review.commit,
        verdict=review.verdict,
        findings=view.text(review.findings) if review.findings else None,
        counts=(review.id, review.commit) == (merge.reviewer, merge.commit),
        started_at=moment(review.started_at),
    )


class MergeRequestView(Struct, frozen=True):
    id: str
    bot: str
    title: str
    assignment_id: str
    ticket_id: str | None
    delegation_id: str | None
    state: MergeState
    # The git work that the Host is doing for it, or has yet to do.
    chore: Chore | None
    branch: str
    target: str | None
    commit: str | None
    base: str | None
    # On `commit`; null if no reviewer has judged that one.
    verdict: ReviewVerdict | None
    reviews: list[ReviewView]
    merge_commit: str | None
    trouble: str | None
    # Relative to the home; null once it is removed.
    clone: str | None
    created_at: datetime


def show_merge_request(view: View, row: MergeRequest) -> MergeRequestView:
    binding = view.get(BINDINGS, row.assignment)
    reviewers = reversed(view.scan(reviews_index(row.id), limit=LISTED, newest_first=True))
    return MergeRequestView(
        id=ids.public(MERGE_REQUEST, row.id),
        bot=row.bot,
        title=view.text(row.assignment),
        assignment_id=ids.public(ids.ASSIGNMENT, row.assignment),
        ticket_id=ids.public(TICKET, binding.ticket) if binding else None,
        delegation_id=ids.public(DELEGATION, binding.delegation) if binding else None,
        state=row.state,
        chore=row.chore,
        branch=row.branch,
        target=row.target or None,
        commit=row.commit or None,
        base=row.base or None,
        verdict=verdict_on(view, row),
        reviews=[_show_review(view, row, view.need(REVIEWS, id)) for id in reviewers],
        merge_commit=row.merge_commit if row.state == "merged" else None,
        trouble=view.text(row.trouble) or None if row.trouble else None,
        clone=folder_of(row.assignment, "work") if row.has_clone else None,
        created_at=moment(row.created_at),
    )


class DiffView(Struct, frozen=True):
    """What was last submitted for review. It is empty until then."""

    commit: str | None
    base: str | None
    diff: str


def show_diff(view: View, row: MergeRequest) -> DiffView:
    review = view.get(REVIEWS, row.reviewer)
    return (
        DiffView(review.commit, row.base, view.text(row.diff))
        if review
        else DiffView(None, None, "")
    )
