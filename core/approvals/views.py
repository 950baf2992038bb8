"""Approvals and grants as people and programs see them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, get_args

from msgspec import Struct, json

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from ..kernel.vocabulary import ApprovalState
from ..proposals.facts import is_proposal
from ..visible_text import visible
from .needs import Need, NeedKind
from .rows import APPROVALS, GRANTS, Approval, Grant, GrantScope, GrantState, Scope, expiry_of


class ApprovalView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    # Null for a proposal that an Orchestrator made.
    assignment_id: str | None
    tool: str
    arguments: dict[str, Any]
    state: ApprovalState
    asked_at: datetime
    expires_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None
    scope: Scope = "once"
    # For each scope that it can be granted in, what the grant would cover.
    offers: dict[GrantScope, str] = {}
    # The other approvals of its step, which were asked in the same message.
    asked_with: list[str] = []
    # No call waits for a proposal, and its `arguments` say what would change.
    is_proposal: bool = False

    @property
    def outcome(self) -> str:
        return self.state + _FOR_HOW_LONG[self.scope]


_FOR_HOW_LONG = {"once": "", "assignment": " for this Assignment", "always": " always"}


class GrantView(Struct, frozen=True):
    id: str
    bot: str
    tool: str
    scope: GrantScope
    assignment_id: str | None
    kind: NeedKind
    value: str
    # All of the above, as one sentence.
    covers: str
    holds_after_outsiders: bool
    state: GrantState
    approval_id: str
    granted_by: str
    granted_at: datetime
    revoked_by: str | None
    revoked_at: datetime | None


def asked_together(reader: Reader, approval: Approval) -> list[Approval]:
    """List the approvals that were asked in one message with this one, in their calls' order."""
    first = reader.need(APPROVALS, approval.first or approval.id)
    return [first, *(reader.need(APPROVALS, id) for id in first.others)]


def offered(reader: Reader, approval: Approval, scope: GrantScope) -> list[Need]:
    """What a grant in this scope would cover. It is empty if the call can only be allowed once."""
    text = reader.record(approval.offer).text if approval.offer else ""
    needs = json.decode(text or "[]", type=list[Need])
    # The same arguments seldom come twice in one job, so a grant for them would spare nothing.
    if scope == "assignment" and approval.trusted:
        return [Need("tool", "") if it.kind == "arguments" else it for it in needs]
    return needs


def offers_of(reader: Reader, approval: Approval) -> dict[GrantScope, str]:
    found = {scope: offered(reader, approval, scope) for scope in get_args(GrantScope)}
    return {scope: _offer(approval.tool, needs) for scope, needs in found.items() if needs}


def _offer(tool: str, needs: Iterable[Need]) -> str:
    words = {
        "command": "exactly this command",
        "arguments": "exactly these arguments",
        "tool": "any arguments",
    }
    parts = (words.get(it.kind) or f"any request to {visible(it.value)}" for it in needs)
    return f"{tool} with {', and '.join(parts)}"


def show_grant(reader: Reader, grant: Grant) -> GrantView:
    value, assignment = reader.text(grant.id), ids.optional(ids.ASSIGNMENT, grant.assignment)
    who = f"{grant.bot}'s {assignment} may" if assignment else f"{grant.bot} may always"
    unless = "" if grant.holds_after_outsiders else ", except after an outsider's text,"
    what = {
        "command": f"exactly this command: {value}",
        "host": f"any request to {value}",
        "arguments": f"exactly these arguments: {value}",
        "tool": "any arguments",
    }
    return GrantView(
        id=ids.public(GRANTS.prefix, grant.id),
        bot=grant.bot,
        tool=grant.tool,
        scope="assignment" if assignment else "always",
        assignment_id=assignment,
        kind=grant.kind,
        value=value,
        covers=f"{who}{unless} run {grant.tool} with {what[grant.kind]}",
        holds_after_outsiders=grant.holds_after_outsiders,
        state=grant.state,
        approval_id=ids.public(ids.APPROVAL, grant.approval),
        granted_by=reader.need(APPROVALS, grant.approval).decided_by,
        granted_at=moment(reader.record(grant.id).at),
        revoked_by=grant.revoked_by or None,
        revoked_at=moment_or_none(grant.revoked_at),
    )


def show_approval(reader: Reader, approval: Approval) -> ApprovalView:
    return ApprovalView(
        id=ids.public(ids.APPROVAL, approval.id),
        bot=approval.bot,
        conversation=approval.conversation,
        assignment_id=ids.optional(ids.ASSIGNMENT, approval.assignment),
        tool=approval.tool,
        arguments=json.decode(reader.record(approval.id).text or "{}"),
        state=approval.state,
        asked_at=moment(approval.asked_at),
        expires_at=moment(expiry_of(reader, approval)),
        decided_by=approval.decided_by or None,
        decided_at=moment_or_none(approval.decided_at),
        reason=reader.text(approval.reason) or None if approval.reason else None,
        scope=approval.scope,
        offers=offers_of(reader, approval),
        asked_with=[
            ids.public(ids.APPROVAL, it.id)
            for it in asked_together(reader, approval)
            if it.id != approval.id
        ],
        is_proposal=is_proposal(reader, approval.id),
    )
