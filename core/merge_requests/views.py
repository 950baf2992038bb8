"""Merge requests and reviews as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..flows.views import LISTED
from ..forges.rows import PULL_REQUESTS
from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment
from ..tickets.rows import BINDINGS
from ..tickets.vocabulary import DELEGATION, TICKET
from .rows import (
    MERGE_REQUEST,
    REVIEWS,
    GitJob,
    MergeRequest,
    MergeState,
    Review,
    ReviewVerdict,
    folder_of,
    reviews_index,
    verdict_on,
)


class ReviewView(Struct, frozen=True):
    reviewer_id: str
    commit: str
    verdict: ReviewVerdict | None
    findings: str | None
    # False once another commit or another review has taken its place.
    counts: bool
    started_at: datetime


def _show_review(reader: Reader, merge: MergeRequest, review: Review) -> ReviewView:
    return ReviewView(
        reviewer_id=ids.public(ids.ASSIGNMENT, review.id),
        commit=review.commit,
        verdict=review.verdict,
        findings=reader.text(review.findings) if review.findings else None,
        counts=(review.id, review.commit) == (merge.reviewer, merge.commit),
        started_at=moment(review.started_at),
    )


class PullRequestView(Struct, frozen=True):
    # Null until it is open on the forge.
    url: str | None
    # The commit that was last pushed, and the one that waits to be.
    pushed: str | None
    owed: str | None


def _show_pull_request(reader: Reader, id: int) -> PullRequestView | None:
    row = reader.get(PULL_REQUESTS, id)
    return PullRequestView(row.page or None, row.pushed or None, row.owed or None) if row else None


class MergeRequestView(Struct, frozen=True):
    id: str
    bot: str
    title: str
    assignment_id: str
    ticket_id: str | None
    delegation_id: str | None
    state: MergeState
    # The git work that the Host is doing for it, or has yet to do.
    chore: GitJob | None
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
    # Whether it waits for a person, since set-up or the check failed on the target.
    start_held: bool = False
    # Null unless its merge is left to a forge.
    pull_request: PullRequestView | None = None


def show_merge_request(reader: Reader, row: MergeRequest) -> MergeRequestView:
    binding = reader.get(BINDINGS, row.assignment)
    reviewers = reversed(reader.scan(reviews_index(row.id), limit=LISTED, newest_first=True))
    return MergeRequestView(
        id=ids.public(MERGE_REQUEST, row.id),
        bot=row.bot,
        title=reader.text(row.assignment),
        assignment_id=ids.public(ids.ASSIGNMENT, row.assignment),
        ticket_id=ids.public(TICKET, binding.ticket) if binding else None,
        delegation_id=ids.public(DELEGATION, binding.delegation) if binding else None,
        state=row.state,
        chore=row.chore,
        branch=row.branch,
        target=row.target or None,
        commit=row.commit or None,
        base=row.base or None,
        verdict=verdict_on(reader, row),
        reviews=[_show_review(reader, row, reader.need(REVIEWS, id)) for id in reviewers],
        merge_commit=row.merge_commit if row.state == "merged" else None,
        trouble=reader.text(row.trouble) or None if row.trouble else None,
        clone=folder_of(row.assignment, "work") if row.has_clone else None,
        created_at=moment(row.created_at),
        pull_request=_show_pull_request(reader, row.id),
        start_held=row.is_start_held,
    )


class DiffView(Struct, frozen=True):
    """What was last submitted for review. It is empty until then."""

    commit: str | None
    base: str | None
    diff: str


def show_diff(reader: Reader, row: MergeRequest) -> DiffView:
    review = reader.get(REVIEWS, row.reviewer)
    return (
        DiffView(review.commit, row.base, reader.text(row.diff))
        if review
        else DiffView(None, None, "")
    )
