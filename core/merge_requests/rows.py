"""The rows of merge requests and reviews, and where their clones are."""

from typing import Literal

from ..flows.rows import FLOW_PLACES
from ..kernel import ids
from ..kernel.agenda import Agenda
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.table import Table

ReviewVerdict = Literal["approved", "changes_requested"]
MergeState = Literal["open", "merged", "abandoned"]
# Git work that the Host owes a merge request. `check` makes the merge and tries it, `land` moves
# the target to it, and `return` brings the target into the clone for the coder.
GitJob = Literal["clone", "check", "land", "return", "remove"]
TrialState = Literal["trying", "held", "over"]

MERGE_REQUEST = "mr"
LEAST_COMMIT_CHARACTERS = 7


class MergeRequest(Row, frozen=True):
    id: int
    # The coder, and the request that gave it its task.
    assignment: int
    task: int
    bot: str
    conversation: str
    created_at: float
    # Who asked for the clone, or last asked for the merge.
    asked_by: Caller
    state: MergeState = "open"
    chore: GitJob | None = "clone"
    # The Fact that set the git job. The outcome of any other git job is dropped.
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
    # The later requests to the coder that were not the Host's.
    amendments: tuple[int, ...] = ()
    # Whether set-up or the check failed on the target, and whether a person let the check fail.
    unfit: bool = False
    despite_check: bool = False

    @property
    def branch(self) -> str:
        return f"wakeful/{ids.public(ids.ASSIGNMENT, self.assignment)}"

    @property
    def is_start_held(self) -> bool:
        return self.unfit and self.state == "open"

    def is_at(self, seen: str) -> bool:
        """Whether `seen` is its commit's hash, or a long enough prefix of it."""
        return len(seen) >= LEAST_COMMIT_CHARACTERS and self.commit.startswith(seen)


class Review(Row, frozen=True):
    """The id is that of the reviewer Assignment, which the Host started for this commit."""

    id: int
    merge_request: int
    commit: str
    started_at: float
    verdict: ReviewVerdict | None = None
    # The Fact whose text is the findings.
    findings: int = 0


class Trial(Row, frozen=True):
    """Set-up and the check on the target, for the Delegation of this id.

    Until it is over, only a person's message wakes the bot in the ticket's Conversation.
    """

    id: int
    bot: str
    conversation: str
    # The Fact that last asked for it. The outcome of an earlier try is dropped.
    job: int
    despite_check: bool
    state: TrialState = "trying"
    # The Fact whose text says how it failed.
    trouble: int = 0


def folder_of(coder: int, part: str = "") -> str:
    """Relative to the home. The clone is `work`; the checkouts for reviews are beside it."""
    return f"clones/{ids.public(ids.ASSIGNMENT, coder)}/{part}"


def review_folder(coder: int, commit: str) -> str:
    return folder_of(coder, f"review-{commit}")


def merge_requests_index(state: MergeState) -> str:
    return f"merge-request/{state}"


def reviews_index(merge_request: int) -> str:
    return f"review/{merge_request}"


def _hold_a_slot(agenda: Agenda, old: MergeRequest | None, new: MergeRequest | None) -> None:
    """Reserves a coder's slot while its clone is made (rule 13, the limit on Assignments)."""
    if new and new.chore == "clone":
        agenda.slots.add(new.id)
    elif old and old.chore == "clone":
        agenda.slots.remove(old.id)
        agenda.slot_freed = True


MERGE_REQUESTS = Table(
    "merge_request",
    MergeRequest,
    MERGE_REQUEST,
    live=lambda row: row.chore is not None,
    indexes=lambda row: (merge_requests_index(row.state),),
    watch=_hold_a_slot,
)
REVIEWS = Table("review", Review, indexes=lambda row: (reviews_index(row.merge_request),))


def _let_the_bot_wake(agenda: Agenda, old: Trial | None, new: Trial | None) -> None:
    if old:
        agenda.changed_bots[old.bot] = None


TRIALS = Table("trial", Trial, live=lambda row: row.state != "over", watch=_let_the_bot_wake)


def merge_request_of(reader: Reader, coder: int) -> MergeRequest | None:
    place = reader.get(FLOW_PLACES, coder)
    return (
        reader.need(MERGE_REQUESTS, place.merge_request) if place and place.merge_request else None
    )


def review_of(reader: Reader, merge: MergeRequest) -> Review | None:
    """The review of the very commit that would be merged, which is the only one that counts."""
    review = reader.get(REVIEWS, merge.reviewer)
    return review if review and review.commit == merge.commit else None


def verdict_on(reader: Reader, merge: MergeRequest) -> ReviewVerdict | None:
    review = review_of(reader, merge)
    return review.verdict if review else None
