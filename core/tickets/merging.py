"""Asking for a merge, the conditions that it must meet, and giving one up."""

from .. import ids
from ..errors import Refusal
from ..rules.control import stop_assignment
from ..tables import ASSIGNMENTS
from ..view import View
from ..world import Change, World
from .cases import Unapproved
from .fence import why_fenced
from .flow_facts import MergeAbandoned, MergeAsked
from .flow_rows import MERGE_REQUESTS, MergeRequest, verdict_on
from .flow_views import MergeRequestView, show_merge_request
from .rows import BINDINGS, TICKETS, Actor
from .words import MERGE_REQUEST

LEAST_COMMIT_CHARACTERS = 7


def check_conditions(view: View, merge: MergeRequest) -> None:
    """When a merge is asked for, and again just before the target moves."""
    if why := why_fenced(view, merge.assignment):
        raise Refusal("conflict", f"{why}, so nothing is merged")
    if verdict_on(view, merge) != "approved":
        what = f"commit {merge.commit[:12]}" if merge.commit else "any commit of it"
        raise Refusal("conflict", f"no reviewer that the Host started has approved {what}")
    binding = view.get(BINDINGS, merge.assignment)
    if binding and view.need(TICKETS, binding.ticket).condition == "required":
        raise Unapproved(binding.ticket)


def _open(world: World, id: str) -> MergeRequest:
    merge = world.find(MERGE_REQUESTS, id)
    if merge.state != "open":
        raise Refusal("conflict", f"{id} is already {merge.state}")
    return merge


class Merge(Change, frozen=True):
    """Accepted at once. The merge request shows the outcome, and a Notice tells the bot."""

    id: str
    # All of it, or its start.
    expected_commit: str
    by: Actor = Actor()

    def decide(self, world: World) -> MergeRequestView:
        merge, seen = _open(world, self.id), self.expected_commit
        world.profile(merge.bot)
        if merge.commit and not (
            len(seen) >= LEAST_COMMIT_CHARACTERS and merge.commit.startswith(seen)
        ):
            message = f"{self.id} is at commit {merge.commit[:12]}; read it again, then decide"
            raise Refusal("stale", message, show_merge_request(world, merge))
        check_conditions(world, merge)
        if merge.chore:
            raise Refusal("conflict", f"the merge of {self.id} has already been asked for")
        world.emit(MergeAsked(merge.id, self.by), cause=self.by.turn)
        return show_merge_request(world, world.need(MERGE_REQUESTS, merge.id))


class Abandon(Change, frozen=True):
    """A person stops the work and has its clone removed. The branch keeps what was submitted."""

    id: str
    by: Actor = Actor()

    def decide(self, world: World) -> MergeRequestView:
        merge = _open(world, self.id)
        if merge.chore == "land":
            raise Refusal("conflict", f"{ids.public(MERGE_REQUEST, merge.id)} is being merged")
        seq = world.emit(MergeAbandoned(merge.id, self.by.name))
        for id in filter(None, (merge.assignment, merge.reviewer)):
            if (assignment := world.need(ASSIGNMENTS, id)).in_turn or assignment.unread:
                stop_assignment(world, assignment, self.by.name, seq)
        return show_merge_request(world, world.need(MERGE_REQUESTS, merge.id))
