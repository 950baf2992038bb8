"""Submitting a commit, and the verdict on it. Only the Host starts a review that counts."""

from msgspec import Struct

from ..assignments import rules as assignments
from ..assignments.facts import RequestSent
from ..assignments.rows import ASSIGNMENTS
from ..conversations.rules import announce
from ..errors import Refusal
from ..flows import rules as flows
from ..flows.rows import FLOW_PLACES
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.vocabulary import HOST, ITS_ORCHESTRATOR
from ..kernel.world import Change, World
from ..settings.home import Home
from ..tickets.rows import BINDINGS, DELEGATIONS
from ..tickets.start_fence import bind, why_fenced
from ..turns.rows import Turn
from ..turns.stopping import stop_assignment
from ..turns.tables import TURNS
from . import briefings, notifications
from .facts import ReviewStarted, RoundsRenewed, TaskAmended, TurnPassedOn, VerdictGiven
from .rows import (
    MERGE_REQUEST,
    MERGE_REQUESTS,
    REVIEWS,
    MergeRequest,
    ReviewVerdict,
    merge_request_of,
    review_folder,
    review_of,
    verdict_on,
)

GO_ON_REVIEWING = "Finish your review, and call give_verdict."


class SubmittedCommit(Struct, frozen=True):
    """What the Host took from a clone."""

    commit: str
    base: str
    diff: str


class Moved(Struct, frozen=True):
    state: str
    instructions: str


def _is_out_of_rounds(home: Home, merge: MergeRequest) -> bool:
    return merge.rounds >= home.profile(merge.bot).limits.review_rounds


def open_for_review(reader: Reader, coder: int) -> MergeRequest:
    merge = merge_request_of(reader, coder)
    if merge is None or merge.state != "open":
        raise Refusal("conflict", "you have no open merge request")
    if merge.chore:
        raise Refusal("conflict", "its merge has been asked for; report, and end your Turn")
    if why := why_fenced(reader, coder):
        raise Refusal("conflict", f"{why}, so no review starts; report `blocked`")
    return merge


class MoveFlow(Change, frozen=True):
    """Takes a transition. One with the guard `committed` needs a `submission`."""

    turn: int
    transition: str
    note: str
    submission: SubmittedCommit | None = None

    def decide(self, world: World) -> Moved:
        turn = world.need(TURNS, self.turn)
        place, way = flows.way_out(world, world.setup.home, turn.assignment, self.transition)
        told = flows.enter(world, place.id, place.flow, way.to, self.transition, self.note)
        if way.guard is None:
            return Moved(way.to, told)
        if self.submission is None:
            raise Refusal("conflict", "the Flow changed meanwhile; call this again")
        merge = open_for_review(world, turn.assignment)
        if self.submission.commit == merge.commit and verdict_on(world, merge) == "approved":
            told = _follow(world, merge, "approved")
            return Moved(world.need(FLOW_PLACES, place.id).state, told)
        _end_last_review(world, merge, self.submission.commit, turn)
        _start_review(world, merge, self.submission, self.note, turn)
        return Moved(way.to, "A reviewer has it. Your Turn ends here; the verdict starts the next.")


def _end_last_review(world: World, merge: MergeRequest, commit: str, turn: Turn) -> None:
    if _is_out_of_rounds(world.setup.home, merge):
        raise Refusal("conflict", "the review rounds are used up; report `blocked`")
    if merge.reviewer:
        review, last = world.need(REVIEWS, merge.reviewer), world.need(ASSIGNMENTS, merge.reviewer)
        if review.commit == commit and review.verdict == "changes_requested":
            raise Refusal("conflict", "nothing has changed since the reviewer asked for changes")
        if review.commit == commit and last.in_turn:
            raise Refusal("conflict", "this commit is being reviewed; report, and end your Turn")
        if not review.verdict and last.stopped_by not in ("", ITS_ORCHESTRATOR):
            raise Refusal("forbidden", "a person stopped the reviewer, and only they can resume it")
        if last.in_turn:
            stop_assignment(world, last, ITS_ORCHESTRATOR, turn.id)


def _start_review(
    world: World, merge: MergeRequest, given: SubmittedCommit, note: str, turn: Turn
) -> None:
    name, short = ids.public(MERGE_REQUEST, merge.id), given.commit[:12]
    folder = review_folder(merge.assignment, given.commit)
    reviewer = assignments.create(world, turn, f"Review {name} at {short}", "reviewer", folder)
    started = ReviewStarted(merge.id, reviewer, given.commit, given.base)
    world.emit(started, given.diff, turn.id)
    if binding := world.get(BINDINGS, merge.assignment):
        bind(world, reviewer, world.need(DELEGATIONS, binding.delegation), Caller.of(turn))
    told = briefings.for_reviewer(world, world.setup.home, merge, given.commit, given.diff, note)
    assignments.report(world, turn, "progress", f"Submitted {short} for review: {note}", False)
    world.emit(TurnPassedOn(turn.id))
    assignments.request(world, reviewer, told, turn, HOST)


def _follow(world: World, merge: MergeRequest, verdict: ReviewVerdict) -> str:
    """Take the transition that the verdict guards, and give the briefing."""
    place = world.need(FLOW_PLACES, merge.assignment)
    flow = flows.flow_at(world.setup.home, place)
    for name, way in flow.states[place.state].ways_out.items() if flow else ():
        if way.guard == verdict:
            return flows.enter(world, place.id, place.flow, way.to, name)
    return ""


def under_review(reader: Reader, reviewer: int) -> MergeRequest:
    """The merge request that waits for this Assignment's verdict."""
    review = reader.get(REVIEWS, reviewer)
    if review is None:
        raise Refusal("forbidden", "the Host did not start you for a commit; report your findings")
    merge = reader.need(MERGE_REQUESTS, review.merge_request)
    if review.verdict or merge.state != "open" or review_of(reader, merge) != review:
        raise Refusal("conflict", "that review is over: it has a verdict, or its commit is gone")
    return merge


def give_verdict(world: World, turn: Turn, verdict: ReviewVerdict, findings: str) -> None:
    merge, by = under_review(world, turn.assignment), Caller.of(turn)
    seq = world.emit(VerdictGiven(merge.id, turn.assignment, verdict), findings, turn.id)
    world.emit(TurnPassedOn(turn.id))
    told = _follow(world, merge, verdict)
    news = f"The verdict on {merge.commit[:12]} is `{verdict}`.\n\n{findings}\n\n{told}".rstrip()
    if verdict == "approved" or not _is_out_of_rounds(world.setup.home, merge):
        notifications.hand_back(world, merge, news, by, seq)
        return
    coder = ids.public(ids.ASSIGNMENT, merge.assignment)
    said = (
        f"{coder} stopped after {merge.rounds} reviews with no approval (`limits.review_rounds`)."
        f" A person can let it go on with `wakeful resume {coder}`."
    )
    announce(world, merge.bot, merge.conversation, said, turn.id)
    notifications.notify(
        world, merge, "blocked", f"{said}\n\nThe last findings:\n\n{findings}", by, seq
    )


def on_request(world: World, record: Record, sent: RequestSent) -> None:
    """Checks a request to a coder or a reviewer, and reopens the coder's work if it had ended."""
    if sent.sender == HOST:
        return
    if world.get(REVIEWS, sent.assignment):
        under_review(world, sent.assignment)
    merge = merge_request_of(world, sent.assignment)
    if merge is None:
        return
    if merge.state != "open":
        raise Refusal("conflict", f"its work is {merge.state}; more needs a new Assignment")
    if merge.chore:
        raise Refusal("conflict", f"the Host is busy with its clone ({merge.chore}); try later")
    if merge.is_start_held:
        name = ids.public(MERGE_REQUEST, merge.id)
        why = "set-up or the check fails on the target"
        raise Refusal(
            "conflict", f"{why}, so it waits for a person's `wakeful ticket start {name}`"
        )
    world.emit(TaskAmended(merge.id, record.seq), cause=record.seq)
    by = Caller(sent.sender, trusted=sent.trusted, depth=sent.depth - 1)
    if sent.sender != ITS_ORCHESTRATOR and _is_out_of_rounds(world.setup.home, merge):
        world.emit(RoundsRenewed(merge.id), cause=record.seq)
        told = "You may submit again. show_merge_request has the last findings."
        flows.brief(world, merge.assignment, told, by, record.seq)
    has_ended = world.need(FLOW_PLACES, merge.assignment).terminal
    if has_ended and (told := flows.to_rework(world, merge.assignment)):
        flows.brief(world, merge.assignment, told, by, record.seq)
