"""Facts about merge requests and reviews."""

from typing import ClassVar

from msgspec.structs import replace

from ..flows.rows import FLOW_PLACES, flow_index
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..tickets.rows import BINDINGS, merge_history_index
from ..turns.facts import TurnFact
from ..turns.tables import TURNS
from .rows import MERGE_REQUESTS, REVIEWS, TRIALS, MergeRequest, Review, ReviewVerdict, Trial


class TurnPassedOn(TurnFact, frozen=True, tag="turn_passed_on"):
    """A coder's or a reviewer's Turn ends with this step, and the other goes on. No one wakes."""

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TURNS, state.need(TURNS, self.turn), closing=True, reported_outcome=True)


class TrialFact(Fact, frozen=True):
    delegation: int
    bot: str
    conversation: str

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)


class TrialAsked(TrialFact, frozen=True, tag="trial_asked"):
    by: Caller
    despite_check: bool = False

    def apply(self, state: State, seq: int, at: float) -> None:
        trial = Trial(self.delegation, self.bot, self.conversation, seq, self.despite_check)
        state.put(TRIALS, trial)


class TrialFailed(TrialFact, frozen=True, tag="trial_failed"):
    """Text: how set-up or the check failed on the target."""

    text_owner = "conversation"

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TRIALS, state.need(TRIALS, self.delegation), state="held", trouble=seq)


class TrialEnded(TrialFact, frozen=True, tag="trial_ended"):
    """The trial of the target passed, or is no longer needed."""

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TRIALS, state.need(TRIALS, self.delegation), state="over")


class MergeRequestOpened(Fact, frozen=True, tag="merge_request_opened"):
    assignment: int
    task: int
    by: Caller

    def apply(self, state: State, seq: int, at: float) -> None:
        binding = state.get(BINDINGS, self.assignment)
        trial = state.get(TRIALS, binding.delegation) if binding else None
        state.add(
            MERGE_REQUESTS,
            MergeRequest(
                id=seq,
                assignment=self.assignment,
                task=self.task,
                bot=self.by.bot,
                conversation=self.by.conversation,
                created_at=at,
                asked_by=self.by,
                chore_seq=seq,
                despite_check=bool(trial and trial.despite_check),
            ),
        )
        state.update(FLOW_PLACES, state.need(FLOW_PLACES, self.assignment), merge_request=seq)

    def place(self, reader: Reader) -> Place:
        return Place(self.by.bot, self.by.conversation)


class MergeFact(Fact, frozen=True):
    # Whether it is a line of its ticket's history.
    is_history: ClassVar[bool] = False

    merge_request: int

    def apply(self, state: State, seq: int, at: float) -> None:
        old = state.need(MERGE_REQUESTS, self.merge_request)
        new = self.change(state, old, seq, at)
        state.put(MERGE_REQUESTS, new if new.chore == old.chore else replace(new, chore_seq=seq))
        state.link(flow_index(old.assignment), seq)
        if self.is_history and (binding := state.get(BINDINGS, old.assignment)):
            state.link(merge_history_index(binding.ticket), seq)

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        raise NotImplementedError

    def place(self, reader: Reader) -> Place:
        merge = reader.need(MERGE_REQUESTS, self.merge_request)
        return Place(merge.bot, merge.conversation)


class StartHeld(MergeFact, frozen=True, tag="start_held"):
    """Text: how set-up or the check failed on the target."""

    is_history = True
    text_owner = "conversation"

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, chore=None, unfit=True, trouble=seq)


class StartAsked(MergeFact, frozen=True, tag="start_asked"):
    is_history = True

    by: Caller
    despite_check: bool

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, chore="clone", unfit=False, despite_check=self.despite_check, trouble=0)


class TaskAmended(MergeFact, frozen=True, tag="task_amended"):
    request: int

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, amendments=(*row.amendments, self.request))


class CloneMade(MergeFact, frozen=True, tag="clone_made"):
    target: str
    base: str

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, chore=None, has_clone=True, target=self.target, base=self.base)


class ReviewStarted(MergeFact, frozen=True, tag="review_started"):
    """Text: the diff from `base` to `commit`."""

    is_history = True
    text_owner = "conversation"

    reviewer: int
    commit: str
    base: str

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        state.add(REVIEWS, Review(self.reviewer, row.id, self.commit, at))
        row = replace(row, commit=self.commit, base=self.base, diff=seq, trouble=0)
        return replace(row, reviewer=self.reviewer, rounds=row.rounds + 1)


class VerdictGiven(MergeFact, frozen=True, tag="verdict_given"):
    """Text: the findings."""

    is_history = True
    text_owner = "conversation"

    reviewer: int
    verdict: ReviewVerdict

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        review = state.need(REVIEWS, self.reviewer)
        state.update(REVIEWS, review, verdict=self.verdict, findings=seq)
        return row


class RoundsRenewed(MergeFact, frozen=True, tag="rounds_renewed"):
    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, rounds=0)


class MergeAsked(MergeFact, frozen=True, tag="merge_asked"):
    """`tries` is above 1 if the target moved while the last merge was being checked."""

    is_history = True

    by: Caller
    tries: int = 1

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, chore="check", asked_by=self.by, tries=self.tries, trouble=0)


class MergeCleared(MergeFact, frozen=True, tag="merge_cleared"):
    """Every condition held, so the target may move from `onto` to `merge_commit`."""

    onto: str
    merge_commit: str

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, chore="land", onto=self.onto, merge_commit=self.merge_commit)


class MergeFailed(MergeFact, frozen=True, tag="merge_failed"):
    """Text: why. `commit` is the clone's, which voids the verdict if it is a new one."""

    is_history = True
    text_owner = "conversation"

    commit: str
    returns: bool = False

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        row = replace(row, commit=self.commit, onto="", merge_commit="", trouble=seq)
        return replace(row, chore="return" if self.returns else None)


class CloneUpdated(MergeFact, frozen=True, tag="clone_updated"):
    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, chore=None)


class MergeLanded(MergeFact, frozen=True, tag="merge_landed"):
    is_history = True

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, state="merged", chore="remove")


class MergeAbandoned(MergeFact, frozen=True, tag="merge_abandoned"):
    """Text: why, if it was the Host's doing."""

    is_history = True
    text_owner = "conversation"

    by: str

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        return replace(row, state="abandoned", chore="remove", trouble=seq)


class CloneRemoved(MergeFact, frozen=True, tag="clone_removed"):
    """Text: why some of it is left, if it is."""

    text_owner = "conversation"

    is_gone: bool = True

    def change(self, state: State, row: MergeRequest, seq: int, at: float) -> MergeRequest:
        trouble = row.trouble if self.is_gone else seq
        return replace(row, chore=None, has_clone=not self.is_gone, trouble=trouble)
