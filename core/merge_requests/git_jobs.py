"""The git work that a merge request is owed, and what follows from each outcome.

A git job is safe to do again from its start, so one that a crash cut short is simply owed still.
"""

from msgspec import Struct

from ..assignments import rules as assignments
from ..assignments.rows import ASSIGNMENTS
from ..bots.pausing import why_paused
from ..errors import Refusal
from ..flows import rules as flows
from ..forges.facts import PushCleared
from ..kernel import ids
from ..kernel.record import Effect, Record
from ..kernel.vocabulary import HOST
from ..kernel.world import Change, World
from ..tickets.approval_condition import Unapproved, await_approval
from ..tickets.start_fence import why_fenced
from ..turns.facts import TurnEnded
from ..turns.stopping import stop_assignment
from ..turns.tables import TURNS
from . import facts, notifications
from .held_starts import hold_start
from .merging import check_conditions
from .rows import MERGE_REQUEST, MERGE_REQUESTS, TRIALS, MergeRequest
from .trials import can_run, recheck_trials

MAX_TRIES = 3


class GitJobOwed(Effect, frozen=True):
    """Asks for a git job to be run. It may come more than once for the same job."""

    merge: MergeRequest


def _can_start(world: World, merge: MergeRequest) -> bool:
    """The Host never works in a clone beside its coder."""
    is_busy = world.need(ASSIGNMENTS, merge.assignment).in_turn
    return not (is_busy or world.draining or why_paused(world, merge.bot))


def has_job_under_way(world: World) -> bool:
    return any(_can_start(world, it) for it in world.live(MERGE_REQUESTS)) or any(
        can_run(world, it) for it in world.live(TRIALS)
    )


def _is_next(world: World, merge: MergeRequest) -> bool:
    """Merges into one repository go one at a time, so that each is checked on top of the last."""
    queue = [
        other
        for other in world.live(MERGE_REQUESTS)
        if other.chore in ("check", "land")
        and _can_start(world, other)
        and world.profile(other.bot).workspace == world.profile(merge.bot).workspace
    ]
    return min(queue, key=lambda it: (it.chore != "land", it.chore_seq)).id == merge.id


def serve_merge_request(world: World, id: int) -> None:
    merge = world.get(MERGE_REQUESTS, id)
    if not (merge and merge.chore and _can_start(world, merge)):
        return
    if merge.chore not in ("check", "land") or _is_next(world, merge):
        world.do(GitJobOwed(merge))


def _recheck_all(world: World) -> None:
    for merge in world.live(MERGE_REQUESTS):
        world.touch(MERGE_REQUESTS, merge.id)


def on_turn_ended(world: World, record: Record, ended: TurnEnded) -> None:
    if world.memory[MERGE_REQUESTS] and world.need(TURNS, ended.turn).role == "coder":
        _recheck_all(world)


class ListGitJobs(Change, frozen=True):
    """Emits every owed git job again, for a listener that has just started."""

    def decide(self, world: World) -> None:
        _recheck_all(world)
        recheck_trials(world)


class GitJobResult(Struct, frozen=True):
    """How a git job ended."""

    def settle(self, world: World, merge: MergeRequest) -> None:
        raise NotImplementedError


class EndGitJob(Change, frozen=True):
    is_retried = True

    merge_request: int
    chore_seq: int
    ending: GitJobResult

    def decide(self, world: World) -> None:
        merge = world.need(MERGE_REQUESTS, self.merge_request)
        if merge.chore_seq == self.chore_seq:
            self.ending.settle(world, merge)
        _recheck_all(world)


def _emit(world: World, merge: MergeRequest, fact: facts.MergeFact, text: str = "") -> int:
    return world.emit(fact, text, merge.chore_seq)


def _name(merge: MergeRequest) -> str:
    return ids.public(MERGE_REQUEST, merge.id)


def _send_back(world: World, merge: MergeRequest, why: str, cause: int) -> None:
    news = f"{_name(merge)} was not merged: {why}\n\n{flows.to_rework(world, merge.assignment)}"
    notifications.hand_back(world, merge, news.rstrip(), merge.asked_by, cause)


class Cloned(GitJobResult, frozen=True):
    target: str
    base: str
    # How the check failed on the target, if a person let the work start despite that.
    failing: str = ""

    def settle(self, world: World, merge: MergeRequest) -> None:
        seq = _emit(world, merge, facts.CloneMade(merge.id, self.target, self.base))
        # A request would start a coder that has been stopped meanwhile.
        is_stopped = world.need(ASSIGNMENTS, merge.assignment).stopped_by
        if self.failing and not (is_stopped or why_fenced(world, merge.assignment)):
            told = f"Before any change of yours, {self.failing}"
            flows.brief(world, merge.assignment, told, merge.asked_by, seq)
        assignments.start_if_owed(world, merge.assignment)


class Unfit(GitJobResult, frozen=True):
    """Set-up or the check fails on the target itself."""

    why: str
    check_ran: bool = False

    def settle(self, world: World, merge: MergeRequest) -> None:
        hold_start(world, merge, self.why, self.check_ran)


class Outgrown(GitJobResult, frozen=True):
    """The clone holds work that came after the approved commit."""

    commit: str

    def settle(self, world: World, merge: MergeRequest) -> None:
        why = f"the clone has moved on to {self.commit[:12]}, which voids the approval."
        seq = _emit(world, merge, facts.MergeFailed(merge.id, self.commit), why)
        _send_back(world, merge, why, seq)


class Rejected(GitJobResult, frozen=True):
    """The merge has conflicts, or fails the check."""

    why: str

    def settle(self, world: World, merge: MergeRequest) -> None:
        _emit(world, merge, facts.MergeFailed(merge.id, merge.commit, returns=True), self.why)


class Returned(GitJobResult, frozen=True):
    # The branch that the work was merged with, which is usually the target.
    branch: str = ""

    def settle(self, world: World, merge: MergeRequest) -> None:
        seq = _emit(world, merge, facts.CloneUpdated(merge.id))
        other = self.branch or merge.target
        now = f"Your files now hold your work merged with {other}, any conflict marked."
        _send_back(world, merge, f"{world.text(merge.trouble)}\n\n{now}", seq)


class CheckPassed(GitJobResult, frozen=True):
    onto: str
    merge_commit: str

    def settle(self, world: World, merge: MergeRequest) -> None:
        try:
            check_conditions(world, merge, merge.asked_by)
        except Refusal as refusal:
            GitJobFailed(str(refusal)).settle(world, merge)
            if isinstance(refusal, Unapproved) and merge.asked_by.bot:
                await_approval(world, refusal, merge.asked_by)
        else:
            _emit(world, merge, self._clearance(world, merge))

    def _clearance(self, world: World, merge: MergeRequest) -> facts.MergeFact:
        profile = world.setup.home.profiles.get(merge.bot)
        if profile and profile.tickets.forge:
            return PushCleared(merge.id, profile.tickets.forge.repository)
        return facts.MergeCleared(merge.id, self.onto, self.merge_commit)


class Overtaken(GitJobResult, frozen=True):
    """The target moved after the check."""

    def settle(self, world: World, merge: MergeRequest) -> None:
        if merge.tries < MAX_TRIES:
            _emit(world, merge, facts.MergeAsked(merge.id, merge.asked_by, merge.tries + 1))
        else:
            GitJobFailed(f"{merge.target} moved during each of {MAX_TRIES} checks").settle(
                world, merge
            )


class Landed(GitJobResult, frozen=True):
    def settle(self, world: World, merge: MergeRequest) -> None:
        seq = _emit(world, merge, facts.MergeLanded(merge.id))
        text = f"{_name(merge)} is merged into {merge.target} as {merge.merge_commit[:12]}."
        notifications.notify(world, merge, "merged", text, merge.asked_by, seq)


class Removed(GitJobResult, frozen=True):
    def settle(self, world: World, merge: MergeRequest) -> None:
        _emit(world, merge, facts.CloneRemoved(merge.id))


class GitJobFailed(GitJobResult, frozen=True):
    """The job failed for a reason that the coder cannot mend."""

    why: str

    def settle(self, world: World, merge: MergeRequest) -> None:
        if merge.chore == "remove":
            _emit(world, merge, facts.CloneRemoved(merge.id, is_gone=False), self.why)
            return
        if merge.chore == "clone":
            seq = _emit(world, merge, facts.MergeAbandoned(merge.id, HOST), self.why)
            stop_assignment(world, world.need(ASSIGNMENTS, merge.assignment), HOST, seq)
            text = f"It did not start, since its clone could not be made: {self.why}"
        else:
            seq = _emit(world, merge, facts.MergeFailed(merge.id, merge.commit), self.why)
            text = f"{_name(merge)} was not merged: {self.why}"
        notifications.notify(world, merge, "failed", text, merge.asked_by, seq)
