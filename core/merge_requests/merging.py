"""Asking for a merge, the conditions that it must meet, and giving one up."""

from ..assignments.rows import ASSIGNMENTS
from ..errors import Refusal
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.world import World
from ..tickets.approval_condition import Unapproved, holds_merge
from ..tickets.operation import TicketOperation
from ..tickets.rows import BINDINGS, TICKETS
from ..tickets.start_fence import why_fenced
from ..turns.stopping import stop_assignment
from .facts import MergeAbandoned, MergeAsked
from .rows import MERGE_REQUEST, MERGE_REQUESTS, MergeRequest, verdict_on
from .views import MergeRequestView, show_merge_request


def check_conditions(reader: Reader, merge: MergeRequest, by: Caller) -> None:
    """Refuses a merge that is not allowed. It runs on request, and again before landing."""
    binding = reader.get(BINDINGS, merge.assignment)
    ticket = reader.need(TICKETS, binding.ticket) if binding else None
    # The end of a Delegation takes away the bot's right to merge, and not a person's.
    is_bound = by.bot or (ticket and ticket.reason)
    if is_bound and (why := why_fenced(reader, merge.assignment)):
        raise Refusal("conflict", f"{why}, so nothing is merged")
    if verdict_on(reader, merge) != "approved":
        what = f"commit {merge.commit[:12]}" if merge.commit else "any commit of it"
        raise Refusal("conflict", f"no reviewer that the Host started has approved {what}")
    if ticket and holds_merge(ticket, merge, by):
        raise Unapproved(ticket.id, merge)


def _open(world: World, id: str) -> MergeRequest:
    merge = world.find(MERGE_REQUESTS, id)
    if merge.state != "open":
        raise Refusal("conflict", f"{id} is already {merge.state}")
    return merge


class Merge(TicketOperation, frozen=True):
    """Ask for the merge. Its `chore` is null again once the Host is through with it.

    It is accepted at once. The merge request shows the outcome, and a Notice tells the bot.
    """

    id: str
    # The commit's whole hash, or a prefix of it.
    expected_commit: str

    def carry_out(self, world: World) -> MergeRequestView:
        merge, seen = _open(world, self.id), self.expected_commit
        world.profile(merge.bot)
        if merge.commit and not merge.is_at(seen):
            message = f"{self.id} is at commit {merge.commit[:12]}; read it again, then decide"
            raise Refusal("stale", message, show_merge_request(world, merge))
        check_conditions(world, merge, self.by)
        if merge.chore:
            raise Refusal("conflict", f"the merge of {self.id} has already been asked for")
        world.emit(MergeAsked(merge.id, self.by), cause=self.by.turn)
        return show_merge_request(world, world.need(MERGE_REQUESTS, merge.id))


def stop_work(world: World, merge: MergeRequest, by: str, cause: int) -> None:
    for id in filter(None, (merge.assignment, merge.reviewer)):
        if (assignment := world.need(ASSIGNMENTS, id)).in_turn or assignment.unread:
            stop_assignment(world, assignment, by, cause)


class Abandon(TicketOperation, frozen=True):
    """Stop the work and remove its clone. The branch keeps what was submitted."""

    id: str

    def carry_out(self, world: World) -> MergeRequestView:
        merge = _open(world, self.id)
        if merge.chore == "land":
            raise Refusal("conflict", f"{ids.public(MERGE_REQUEST, merge.id)} is being merged")
        seq = world.emit(MergeAbandoned(merge.id, self.by.name))
        stop_work(world, merge, self.by.name, seq)
        return show_merge_request(world, world.need(MERGE_REQUESTS, merge.id))
