"""Rule 18: an approval is for one call, and is decided once."""

from typing import Any, Literal

from msgspec import Struct, json

from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.vocabulary import DM, HOST, ApprovalState
from ..kernel.world import World
from ..turns.rows import Turn
from ..turns.rules import hold
from ..turns.tables import TURNS
from . import grants
from .facts import ApprovalAsked, ApprovalSettled, GrantOffered
from .needs import Need
from .rows import APPROVALS, Approval, Scope, expiry_of, holding_index
from .views import ApprovalView, asked_together, offered, show_approval
from .web_text import hosts_read

ANNOUNCED_CHARACTERS = 2000
GRANTS_LAPSED = (
    "This work follows an outsider's text, such as a web page, so standing grants do not cover it."
)


class Question(Struct, frozen=True):
    """A call that needs approval. `grantable` is empty if it can only be allowed once."""

    call: int
    tool: str
    arguments: dict[str, Any]
    grantable: list[Need]


def ask(world: World, turn: Turn, questions: list[Question]) -> None:
    """Ask in one message for the Turn's next call, and for later calls of the same step."""
    expires_at = world.now + world.profile(turn.bot).limits.approval_seconds
    first = 0
    for it in questions:
        asked = ApprovalAsked(turn.id, it.tool, expires_at, first, it.call)
        seq = world.emit(asked, json.encode(it.arguments).decode())
        first = first or seq
        if it.grantable:
            world.emit(GrantOffered(seq, turn.trusted), json.encode(it.grantable).decode(), seq)
    wait(world, world.need(TURNS, turn.id))
    text = _announcement(world, asked_together(world, world.need(APPROVALS, first)))
    has_grants = any(world.scan(holding_index(turn.bot, it.tool, 0), limit=1) for it in questions)
    if has_grants and (not turn.trusted or hosts_read(world, turn, turn.answer)):
        text += f"\n\n{GRANTS_LAPSED}"
    world.emit(MessageSent(turn.bot, DM, "system", turn.id, approval=first), text, first)


def _announcement(reader: Reader, approvals: list[Approval]) -> str:
    id = ids.public(ids.APPROVAL, approvals[0].id)
    assignment = ids.public(ids.ASSIGNMENT, approvals[0].assignment)
    paragraphs = []
    for it in approvals:
        shown = reader.text(it.id)
        if len(shown) > ANNOUNCED_CHARACTERS:
            shown = f"{len(shown):,} characters of arguments, which `wakeful approvals` shows."
        label = f"{ids.public(ids.APPROVAL, it.id)}: " if len(approvals) > 1 else ""
        paragraphs.append(f"{label}{assignment} asks to run {it.tool}:\n\n    {shown}")
    answer = f"Answer with `wakeful allow {id}` or `wakeful deny {id}`."
    if len(approvals) > 1:
        answer += f" Add `--together` to answer all {len(approvals)} at once."
    return "\n\n".join([*paragraphs, answer])


def wait(world: World, turn: Turn) -> None:
    hold(world, turn, "approval", f"it waits for {ids.public(ids.APPROVAL, turn.approval)}")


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
    if world.now < (expires_at := expiry_of(world, approval)):
        return expires_at
    world.emit(ApprovalSettled(id, "expired", HOST), cause=id)
    return None


class DecideApproval(Operation, frozen=True):
    """Allow or deny one call, or with `together` all that still wait of those asked with it."""

    id: str
    decision: Literal["allow", "deny"]
    reason: str | None = None
    scope: Scope = "once"
    together: bool = False

    def carry_out(self, world: World) -> ApprovalView:
        named = world.find(APPROVALS, self.id)
        meant = asked_together(world, named) if self.together else [named]
        waiting = [it for it in meant if it.state == "pending" and world.now < expiry_of(world, it)]
        if not waiting:
            state = "expired" if named.state == "pending" else named.state
            raise Refusal("conflict", f"{self.id} is already {state}")
        if self.scope != "once" and self.decision == "deny":
            raise Refusal("invalid", "a denial is for one call, so it takes no scope")
        if self.scope != "once" and not any(offered(world, it, self.scope) for it in waiting):
            raise Refusal("invalid", f"{self.id} can be allowed only once, and not granted")
        for approval in waiting:
            self._settle(world, approval)
        answered = named if named in waiting else waiting[0]
        return show_approval(world, world.need(APPROVALS, answered.id))

    def _settle(self, world: World, approval: Approval) -> None:
        scope = self.scope
        if scope != "once" and not offered(world, approval, scope):
            scope = "once"
        state: ApprovalState = "allowed" if self.decision == "allow" else "denied"
        settled = ApprovalSettled(approval.id, state, self.by.name, scope)
        world.emit(settled, self.reason or "", approval.id)
        if scope != "once":
            grants.give(world, approval, scope)

    def keyed_input(self) -> dict[str, object]:
        given = super().keyed_input() | {"reason": self.reason or ""}
        if self.scope == "once" and not self.together:
            del given["scope"], given["together"]
        return given
