"""Work that has not started, since set-up or the check fails on the target. It is the owner's."""

from ..alerts.rules import clear_alert, raise_alert
from ..assignments.slots import has_slot, no_slot_text
from ..errors import Refusal
from ..kernel import ids
from ..kernel.record import Record
from ..kernel.world import World
from ..tickets.operation import TicketOperation
from ..tickets.start_fence import why_fenced
from .facts import CloneMade, MergeAbandoned, StartAsked, StartHeld
from .rows import MERGE_REQUEST, MERGE_REQUESTS, MergeRequest
from .views import MergeRequestView, show_merge_request


def _cause(merge_request: int) -> str:
    return f"project/{ids.public(MERGE_REQUEST, merge_request)}"


def hold_start(world: World, merge: MergeRequest, why: str, check_ran: bool) -> None:
    """No bot is woken, since none can mend the profile or the target."""
    seq = world.emit(StartHeld(merge.id), why, merge.chore_seq)
    name = ids.public(MERGE_REQUEST, merge.id)
    alert_unfit(world, _cause(merge.id), merge.bot, name, check_ran, seq)


def alert_unfit(world: World, cause: str, bot: str, name: str, check_ran: bool, why: int) -> None:
    what = "the check fails" if check_ran else "the set-up or the check cannot run"
    text = (
        f"{bot} has not started on {name}, since {what} before any change.\n\n"
        "Mend the repository, or `tickets` in the profile and reload."
        f" Then run `wakeful ticket start {name}`."
    )
    if check_ran:
        text += " If the work is to make the check pass, add `--despite-check`."
    raise_alert(world, cause, text, bot, why)


def on_start_settled(world: World, record: Record, fact: CloneMade | MergeAbandoned) -> None:
    clear_alert(world, _cause(fact.merge_request))


class StartWork(TicketOperation, frozen=True):
    """Try set-up and the check on the target again, and start the coder if they pass."""

    id: str
    # Whether to start even if the check runs and fails. It must still pass before the merge.
    despite_check: bool = False

    def carry_out(self, world: World) -> MergeRequestView:
        merge = world.find(MERGE_REQUESTS, self.id)
        world.profile(merge.bot)
        if not merge.is_start_held:
            raise Refusal("conflict", f"{self.id} is not waiting to be started")
        if why := why_fenced(world, merge.assignment):
            raise Refusal("conflict", f"{why}, so no work starts")
        if not has_slot(world):
            raise Refusal("conflict", no_slot_text(world))
        world.emit(StartAsked(merge.id, self.by, self.despite_check))
        return show_merge_request(world, world.need(MERGE_REQUESTS, merge.id))
