"""The rows of pull requests, and of what has been taken from a forge."""

from ..kernel.row import Row
from ..kernel.table import Table
from ..merge_requests.rows import MergeRequest


class PullRequest(Row, frozen=True):
    """The forge's side of a merge request, whose id it shares."""

    id: int
    bot: str
    repository: str
    # The approved commit that waits to be pushed, and the last that was.
    owed: str = ""
    pushed: str = ""
    # These are empty until the Host has heard that it is open.
    number: int = 0
    page: str = ""
    has_ended: bool = False


class Taken(Row, frozen=True):
    """A comment, a failed check or an issue that is no longer news."""

    id: str


class Issue(Row, frozen=True):
    """The issue that a ticket was made from. The id is the ticket's."""

    id: int
    repository: str
    number: int


def feedback_id(merge_request: int, key: str) -> str:
    return f"{merge_request}/{key}"


def forge_branch(merge: MergeRequest) -> str:
    """Ids repeat from one home to the next, so the time keeps their pull requests apart."""
    return f"{merge.branch}-{int(merge.created_at):x}"


PULL_REQUESTS = Table("pull_request", PullRequest, live=lambda row: not row.has_ended)
TAKEN = Table("forge_taken", Taken)
ISSUES = Table("forge_issue", Issue)
