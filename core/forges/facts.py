"""Facts about pull requests and issues."""

from msgspec.structs import replace

from ..kernel.record import Fact
from ..kernel.state import State
from ..merge_requests.facts import MergeFact
from ..merge_requests.rows import MergeRequest
from .rows import ISSUES, PULL_REQUESTS, TAKEN, Issue, PullRequest, Taken, feedback_id


class PushCleared(MergeFact, frozen=True, tag="push_cleared"):
    """The check passed and every condition held, so the approved commit may go to the forge."""

    repository: str

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        pull = state.get(PULL_REQUESTS, row.id)
        if pull is None or pull.repository != self.repository:
            pull = PullRequest(row.id, row.bot, self.repository)
        state.put(PULL_REQUESTS, replace(pull, owed=row.commit))
        return replace(row, chore=None)


class PushFailed(MergeFact, frozen=True, tag="push_failed"):
    """Text: why. The push is tried again, unless it is `withdrawn`."""

    text_owner = "conversation"

    withdrawn: bool = False

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        if self.withdrawn:
            state.update(PULL_REQUESTS, state.need(PULL_REQUESTS, row.id), owed="")
        # A git job that is under way still needs the trouble that it is about.
        return row if row.chore else replace(row, trouble=seq)


class CommitPushed(MergeFact, frozen=True, tag="commit_pushed"):
    """The commit is on the forge, in the pull request with this number."""

    is_history = True

    commit: str
    number: int
    page: str

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        pull = state.need(PULL_REQUESTS, row.id)
        owed = "" if pull.owed == self.commit else pull.owed
        pull = replace(pull, owed=owed, pushed=self.commit, number=self.number, page=self.page)
        state.put(PULL_REQUESTS, pull)
        return row if row.chore else replace(row, trouble=0)


class FeedbackTaken(MergeFact, frozen=True, tag="feedback_taken"):
    """`keys` are hashes of the comments and failed checks that have become Sources."""

    keys: tuple[str, ...]

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        for key in self.keys:
            state.add(TAKEN, Taken(feedback_id(row.id, key)))
        return row


class PullRequestEnded(MergeFact, frozen=True, tag="pull_request_ended"):
    """The Host stops following it. `merge_commit` is empty unless the forge merged it."""

    merge_commit: str = ""

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        state.update(PULL_REQUESTS, state.need(PULL_REQUESTS, row.id), owed="", has_ended=True)
        return replace(row, merge_commit=self.merge_commit or row.merge_commit)


class IssueTaken(Fact, frozen=True, tag="issue_taken"):
    """An issue became a ticket. `key` is a hash of its repository and its number."""

    key: str
    ticket: int
    repository: str
    number: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(TAKEN, Taken(self.key))
        state.add(ISSUES, Issue(self.ticket, self.repository, self.number))
