"""Rule 18: an approval is for one call, and is decided once."""

from typing import Any, Literal

from msgspec import json

from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.vocabulary import DM, HOST
from ..kernel.world import World
from ..turns.rows import Turn
from ..turns.rules import hold
from .facts import ApprovalAsked, ApprovalSettled
from .rows import APPROVALS, Approval
from .views import ApprovalView, show_approval

ANNOUNCED_CHARACTERS = 2000


def ask(world: World, turn: Turn, tool: str, arguments: dict[str, Any]) -> None:
    expires_at = world.now + world.profile(turn.bot).limits.approval_seconds
    shown = json.encode(arguments).decode()
    seq = world.emit(ApprovalAsked(turn.id, tool, expires_at), shown)
    id, assignment = ids.public(ids.APPROVAL, seq), ids.public(ids.ASSIGNMENT, turn.assignment)
    hold(world, turn, "approval", f"it waits for {id}")
    if len(shown) > ANNOUNCED_CHARACTERS:
        shown = f"{len(shown):,} characters of arguments, which `wakeful approvals` shows."
    text = (
        f"{assignment} asks to run {tool}:\n\n    {shown}\n\n"
        f"Answer with `wakeful allow {id}` or `wakeful deny {id}`."
    )
    world.emit(MessageSent(turn.bot, DM, "system", turn.id, approval=seq), text, seq)


def awaits_person(reader: Reader, turn: Turn) -> bool:
    return bool(turn.approval) and reader.need(APPROVALS, turn.approval).state == "pending"


def cancel(world: World, turn: Turn) -> None:
    if awaits_person(world, turn):
        world.emit(ApprovalSettled(turn.approval, "cancelled", HOST), cause=turn.approval)


def why_not_allowed(world: World, approval: Approval) -> str:
    if approval.state == "expired":
        return "the approval expired with no answer, so the call did not run"
    reason = world.text(approval.reason)
    return f"{approval.state} by {approval.decided_by}" + (f": {reason}" if reason else "")


def expire(world: World, id: int) -> float | None:
    approval = world.get(APPROVALS, id)
    if approval is None or approval.state != "pending":
        return None
    if world.now < approval.expires_at:
        return approval.expires_at
    world.emit(ApprovalSettled(id, "expired", HOST), cause=id)
    return None


class DecideApproval(Operation, frozen=True):
    """Allow or deny one call."""

    id: str
    decision: Literal["allow", "deny"]
    reason: str | None = None

    def carry_out(self, world: World) -> ApprovalView:
        approval = world.find(APPROVALS, self.id)
        if approval.state != "pending" or approval.expires_at <= world.now:
            state = "expired" if approval.state == "pending" else approval.state
            raise Refusal("conflict", f"{self.id} is already {state}")
        settled = ApprovalSettled(
            approval.id, "allowed" if self.decision == "allow" else "denied", self.by.name
        )
        world.emit(settled, self.reason or "", approval.id)
        return show_approval(world, world.need(APPROVALS, approval.id))

    def keyed_input(self) -> dict[str, object]:
        return super().keyed_input() | {"reason": self.reason or ""}
