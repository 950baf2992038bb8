"""How a coder or its Orchestrator is told what became of a merge request."""

from ..assignments import rules as assignments
from ..assignments.rows import ASSIGNMENTS
from ..flows.rules import brief
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.vocabulary import HOST, NoticeStatus
from ..kernel.world import World
from ..sources.rows import Origin
from ..sources.rules import admit
from ..tickets.start_fence import why_fenced
from .rows import MergeRequest


def notify(
    world: World, merge: MergeRequest, status: NoticeStatus, text: str, by: Caller, cause: int
) -> None:
    """A Notice about a merge request, for the coder's Orchestrator."""
    coder = world.need(ASSIGNMENTS, merge.assignment)
    origin = Origin(
        bot=merge.bot,
        conversation=merge.conversation,
        kind="notice",
        author="system",
        sender=HOST,
        status=status,
        trusted=by.trusted and coder.trusted,
        depth=by.depth,
        assignment=coder.id,
    )
    admit(world, origin, text, cause=cause)


def hand_back(world: World, merge: MergeRequest, text: str, by: Caller, cause: int) -> None:
    """The coder goes on with this news. If it may not, its Orchestrator gets the news."""
    coder = world.need(ASSIGNMENTS, merge.assignment)
    why = f"it was stopped by {coder.stopped_by}" if coder.stopped_by else ""
    if merge.bot not in world.setup.home.profiles:
        why = "its bot has no profile"
    if why := why or why_fenced(world, coder.id):
        said = f"{ids.public(ids.ASSIGNMENT, coder.id)} was not given this, since {why}:\n\n{text}"
        notify(world, merge, "blocked", said, by, cause)
        return
    brief(world, coder.id, text, by, cause)
    assignments.start_if_owed(world, coder.id)
