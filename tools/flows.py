"""The model's tools for Flows, reviews and merges. A bot with no Flows is offered none."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct, json

from ..core import ids, results
from ..core.errors import Refusal
from ..core.home import Home
from ..core.rows import Turn
from ..core.rules.calls import own_tool
from ..core.tables import ASSIGNMENTS
from ..core.tickets import flows, reviews
from ..core.tickets.fence import pass_fence
from ..core.tickets.flow_rows import (
    FLOW_PLACES,
    MERGE_REQUESTS,
    REVIEWS,
    MergeRequest,
    merge_request_of,
    verdict_on,
)
from ..core.tickets.flow_views import show_diff
from ..core.tickets.merging import Merge
from ..core.tickets.rows import Actor
from ..core.tickets.sight import distrust
from ..core.tickets.words import MERGE_REQUEST, ReviewVerdict
from ..core.tool import Text, Tool
from ..core.words import Role
from ..core.world import World
from .base import OutsideTool, TurnWorkplace
from .delegating import DelegationId, Named, adopt, visible
from .git_work import GitWork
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
        work = GitWork(place.home, reviews.open_for_review(place.disk, turn.assignment))
        submission = await work.submit(given.note.strip() or place.disk.text(turn.assignment))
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
    """An Assignment reaches only the one that it writes or reviews."""
    id = turn.assignment or visible(world, turn, assignment_id).id
    if review := world.get(REVIEWS, id):
        return world.need(MERGE_REQUESTS, review.merge_request)
    if merge := merge_request_of(world, id):
        return merge
    raise Refusal("not_found", "that Assignment has no merge request")


class Look(Struct):
    assignment_id: Annotated[str, Meta(description="The coder's; an Assignment omits it.")] = ""
    offset: int = 0


@own_tool(Look)
def show_merge_request(world: World, turn: Turn, given: Look) -> object:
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
    room = results.limit_bytes(world.setup.home, turn.bot, turn.role) - len(json.encode(head))
    return head | results.page(text, max(given.offset, 0), room)


class MergeWish(Named):
    commit: Annotated[str, Meta(description="The approved commit.")]
    delegation_id: DelegationId = ""


@by_profile(MergeWish)
def merge(world: World, turn: Turn, given: MergeWish) -> object:
    """Ask the Host to check and merge a coder's approved work. End your Turn: you are woken."""
    row = _merge_request(world, turn, given.assignment_id)
    adopt(world, turn, row.assignment, pass_fence(world, turn, given.delegation_id, row.assignment))
    asked = Merge(ids.public(MERGE_REQUEST, row.id), given.commit, Actor.of(turn))
    return made(world, turn, asked)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    own = [home.flows[name] for name in home.profiles[bot].tickets.flows]
    has_reviews = any(flow.clone for flow in own)

    def in_reviews(tool: Tool, *roles: Role) -> Tool:
        return replace(tool, roles=frozenset(roles if has_reviews else ()))

    yield replace(move_flow, roles=frozenset(flow.role for flow in own))
    yield in_reviews(give_verdict, "reviewer")
    yield in_reviews(show_merge_request, "orchestrator", "coder", "reviewer")
    yield in_reviews(merge, "orchestrator")
