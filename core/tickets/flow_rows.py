"""The rows of Flows, merge requests and reviews, and where their clones are."""

from .. import ids
from ..agenda import Agenda
from ..table import Row, Table
from ..view import View
from .rows import Actor
from .words import MERGE_REQUEST, Chore, MergeState, ReviewVerdict


class FlowPlace(Row, frozen=True):
    """Where an Assignment stands in its Flow. The id is the Assignment's."""

    id: int
    flow: str
    state: str
    terminal: bool
    merge_request: int = 0


class MergeRequest(Row, frozen=True):
    id: int
    # The coder, and the request that gave it its task.
    assignment: int
    task: int
    bot: str
    conversation: str
    created_at: float
    # Who asked for the clone, or last asked for the merge.
    asked_by: Actor
    state: MergeState = "open"
    chore: Chore | None = "clone"
    # The Fact that set the chore. The outcome of any other chore is dropped.
    chore_seq: int = 0
    has_clone: bool = False
    target: str = ""
    # The last commit that the Host took from the clone, and where it leaves the target.
    commit: str = ""
    base: str = ""
    # The Fact whose text is the diff that was last submitted, and the reviewer of that.
    diff: int = 0
    reviewer: int = 0
    rounds: int = 0
    # The merge that passed the check, the target's commit under it, and the tries that it took.
    merge_commit: str = ""
    onto: str = ""
    tries: int = 0
    # The Fact whose text says why the last clone or merge did not succeed.
    trouble: int = 0

    @property
    def branch(self) -> str:
        return f"wakeful/{ids.public(ids.ASSIGNMENT, self.assignment)}"


class Review(Row, frozen=True):
    """The id is that of the reviewer Assignment, which the Host started for this commit."""

    id: int
    merge_request: int
    commit: str
    started_at: float
    verdict: ReviewVerdict | None = None
    # The Fact whose text is the findings.
    findings: int = 0


def folder_of(coder: int, part: str = "") -> str:
    """Relative to the home. The clone is `work`; the checkouts for reviews are beside it."""
    return f"clones/{ids.public(ids.ASSIGNMENT, coder)}/{part}"


def review_folder(coder: int, commit: str) -> str:
    return folder_of(coder, f"review-{commit}")


def flow_index(assignment: int) -> str:
    """The Facts of its Flow and of its merge request."""
    return f"flow/{assignment}"


def merge_requests_index(state: MergeState) -> str:
    return f"merge-request/{state}"


def reviews_index(merge_request: int) -> str:
    return f"review/{merge_request}"


def _hold_a_slot(agenda: Agenda, old: MergeRequest | None, new: MergeRequest | None) -> None:
    """Rule 13: while its clone is made, a coder has the slot that its first Turn will take."""
    if new and new.chore == "clone":
        agenda.slots.add(new.id)
    elif old and old.chore == "clone":
        agenda.slots.remove(old.id)
        agenda.slot_freed = True


FLOW_PLACES = Table("flow_place", FlowPlace)
MERGE_REQUESTS = Table(
    "merge_request",
    MergeRequest,
    MERGE_REQUEST,
    live=lambda row: row.chore is not None,
    indexes=lambda row: (merge_requests_index(row.state),),
    watch=_hold_a_slot,
)
REVIEWS = Table("review", Review, indexes=lambda row: (reviews_index(row.merge_request),))


def merge_request_of(view: View, coder: int) -> MergeRequest | None:
    place = view.get(FLOW_PLACES, coder)
    return view.need(MERGE_REQUESTS, place.merge_request) if place and place.merge_request else None


def review_of(view: View, merge: MergeRequest) -> Review | None:
    """The one that counts: that of the very commit which would be merged."""
    review = view.get(REVIEWS, merge.reviewer)
    return review if review and review.commit == merge.commit else None


def verdict_on(view: View, merge: MergeRequest) -> ReviewVerdict | None:
    review = review_of(view, merge)
    return review.verdict if review else None
