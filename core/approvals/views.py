"""Approvals as people and programs see them."""

from datetime import datetime
from typing import Any

from msgspec import Struct, json

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from ..kernel.vocabulary import ApprovalState
from .rows import Approval


class ApprovalView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    assignment_id: str
    tool: str
    arguments: dict[str, Any]
    state: ApprovalState
    asked_at: datetime
    expires_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None


def show_approval(reader: Reader, approval: Approval) -> ApprovalView:
    return ApprovalView(
        id=ids.public(ids.APPROVAL, approval.id),
        bot=approval.bot,
        conversation=approval.conversation,
        assignment_id=ids.public(ids.ASSIGNMENT, approval.assignment),
        tool=approval.tool,
        arguments=json.decode(reader.record(approval.id).text or "{}"),
        state=approval.state,
        asked_at=moment(approval.asked_at),
        expires_at=moment(approval.expires_at),
        decided_by=approval.decided_by or None,
        decided_at=moment_or_none(approval.decided_at),
        reason=reader.text(approval.reason) or None if approval.reason else None,
    )
