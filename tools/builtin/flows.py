"""The model's tools for Flows, reviews and merges. A bot with no Flows is offered none."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct, json

from ...core.assignments.rows import ASSIGNMENTS
from ...core.errors import Refusal
from ...core.flows import rules as flows
from ...core.flows.rows import FLOW_PLACES
from ...core.forges.rows import PULL_REQUESTS
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.vocabulary import Role
from ...core.kernel.world import World
from ...core.merge_requests import reviews
from ...core.merge_requests.merging import Merge
from ...core.merge_requests.rows import (
    MERGE_REQUEST,
    MERGE_REQUESTS,
    REVIEWS,
    MergeRequest,
    ReviewVerdict,
    merge_request_of,
    verdict_on,
)
from ...core.merge_requests.views import show_diff
from ...core.settings.home import Home
from ...core.tickets.access import distrust
from ...core.tickets.start_fence import pass_fence
from ...core.tool import Text, Tool
from ...core.turns import tool_results
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import own_tool
from ..base import OutsideTool, TurnWorkplace
from ..git.work import GitWork
from ..memory.repository import save_repository_note
from ..replies import Reply, plan_reply
from .assignments import AssignmentArguments, DelegationId, adopt, visible
from .ticket_results import by_profile, made


class Move(Struct):
    transition: str
    note: Annotated[
        str, Meta(max_length=10_000, description="What you did; also a commit's message.")
    ] = ""


async def _move(place: TurnWorkplace, given: Move) -> object:
    turn, submission = place.turn, None
    _, way = flows.way_out(place.disk, place.home, turn.assignment, given.transition)
    if way.guard:
        merge = reviews.open_for_review(place.disk, turn.assignment)
        message = given.note.strip() or place.disk.text(turn.assignment)
        pull = place.disk.get(PULL_REQUESTS, merge.id)
        published = (pull.pushed, pull.owed) if pull else ()
        submission = await GitWork(place.home, merge).submit(message, published)
    return reviews.MoveFlow(turn.id, given.transition, given.note, submission)


move_flow = OutsideTool(
    name="move_flow",
    description="Take a transition of your Flow. Gives the next state's instructions.",
    arguments=Move,
    default="allow",
    exempt=True,
    safe_to_repeat=True,
    run=_move,
)


class Judgement(Struct):
    verdict: ReviewVerdict
    findings: Annotated[Text, Meta(max_length=20_000, description="All the coder will be told.")]


@own_tool(Judgement)
def give_verdict(world: World, turn: Turn, given: Judgement) -> object:
    """Judge the commit that the Host gave you to review. This ends your Turn; do not report."""
    reviews.give_verdict(world, turn, given.verdict, given.findings)
    return {"verdict": given.verdict}


def _merge_request(world: World, turn: Turn, assignment_id: str) -> MergeRequest:
    """Find a merge request. An Assignment may see only the one that it writes or reviews."""
    id = turn.assignment or visible(world, turn, assignment_id).id
    if review := world.get(REVIEWS, id):
        return world.need(MERGE_REQUESTS, review.merge_request)
    if merge := merge_request_of(world, id):
        return merge
    raise Refusal("not_found", "that Assignment has no merge request")


class ShowMergeRequestArguments(Struct):
    assignment_id: Annotated[str, Meta(description="The coder's; an Assignment omits it.")] = ""
    offset: int = 0


@own_tool(ShowMergeRequestArguments)
def show_merge_request(world: World, turn: Turn, given: ShowMergeRequestArguments) -> object:
    """The Host's record of a coder's work: its commit, the verdict, the findings and the diff."""
    merge = _merge_request(world, turn, given.assignment_id)
    if not world.need(ASSIGNMENTS, merge.assignment).trusted:
        distrust(world, turn)
    head: dict[str, object] = {
        "state": merge.state,
        "flow_state": world.need(FLOW_PLACES, merge.assignment).state,
        "commit": merge.commit[:12] or None,
        "verdict": verdict_on(world, merge),
    }
    review = world.get(REVIEWS, merge.reviewer)
    said = (world.text(seq) for seq in (merge.trouble, review and review.findings) if seq)
    text = "\n\n".join(filter(None, (*said, show_diff(world, merge).diff)))
    room = tool_results.limit_bytes(world.setup.home, turn.bot, turn.role) - len(json.encode(head))
    return head | tool_results.page(text, max(given.offset, 0), room)


class MergeWish(AssignmentArguments):
    commit: Annotated[str, Meta(description="The approved commit.")]
    delegation_id: DelegationId = ""
    reply: Reply = ""


@by_profile(MergeWish)
def merge(world: World, turn: Turn, given: MergeWish) -> object:
    """Ask the Host to check and merge a coder's approved work. End your Turn: you are woken."""
    row = _merge_request(world, turn, given.assignment_id)
    adopt(world, turn, row.assignment, pass_fence(world, turn, given.delegation_id, row.assignment))
    asked = Merge(ids.public(MERGE_REQUEST, row.id), given.commit, by=Caller.of(turn))
    plan_reply(world, turn, given.reply)
    return made(world, asked)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    own = [home.flows[name] for name in home.profiles[bot].tickets.flows]

    def in_reviews(tool: Tool, *roles: Role) -> Tool:
        return replace(tool, roles=frozenset(roles if home.has_reviews(bot) else ()))

    yield replace(move_flow, roles=frozenset(flow.role for flow in own))
    yield in_reviews(save_repository_note, "coder")
    yield in_reviews(give_verdict, "reviewer")
    yield in_reviews(show_merge_request, "orchestrator", "coder", "reviewer")
    yield in_reviews(merge, "orchestrator")
