"""Approvals and grants, and the states that they move through."""

from typing import Literal

from ..clock.reading import corrected, reprieved
from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.table import Table
from ..kernel.vocabulary import ApprovalState
from .needs import NeedKind

GrantScope = Literal["assignment", "always"]
Scope = Literal["once", "assignment", "always"]
GrantState = Literal["active", "revoked"]

APPROVAL_MOVES: dict[ApprovalState, set[ApprovalState]] = {
    "pending": {"allowed", "denied", "expired", "cancelled"},
    "allowed": set(),
    "denied": set(),
    "expired": set(),
    "cancelled": set(),
}


class Approval(Row, frozen=True):
    id: int
    turn: int
    bot: str
    conversation: str
    assignment: int
    tool: str
    asked_at: float
    expires_at: float
    state: ApprovalState = "pending"
    decided_by: str = ""
    decided_at: float | None = None
    # The Fact whose text is the reason given, and the message that announced it.
    reason: int = 0
    announcement: int = 0
    # The first approval of those asked together, unless it is this one; the first lists the others.
    first: int = 0
    others: tuple[int, ...] = ()
    # The Fact whose text says what a grant would cover, and whether the Turn was trusted then.
    offer: int = 0
    trusted: bool = True
    scope: Scope = "once"


class Grant(Row, frozen=True):
    """The command, host or arguments that it covers are the text of the Fact that made it."""

    id: int
    bot: str
    tool: str
    kind: NeedKind
    # 0 for a standing grant.
    assignment: int
    holds_after_outsiders: bool
    approval: int
    state: GrantState = "active"
    revoked_by: str = ""
    revoked_at: float | None = None


def expiry_of(reader: Reader, approval: Approval) -> float:
    at = corrected(reader, approval.id, approval.expires_at)
    if approval.state != "pending":
        return at
    return reprieved(reader, approval.id, at, is_corrected=True)


def approvals_index(state: ApprovalState) -> str:
    return f"approval/{state}"


APPROVALS = Table(
    "approval",
    Approval,
    ids.APPROVAL,
    live=lambda row: row.state == "pending",
    indexes=lambda row: (approvals_index(row.state),),
)


def grants_index(state: GrantState, bot: str = "") -> str:
    return f"grant/{state}/{bot}"


def holding_index(bot: str, tool: str, assignment: int) -> str:
    """A tool's active grants for one Assignment, or with 0 its standing ones."""
    return f"granted/{bot}/{assignment}/{tool}"


def _grant_indexes(row: Grant) -> tuple[str, ...]:
    listed = grants_index(row.state), grants_index(row.state, row.bot)
    is_active = row.state == "active"
    return (*listed, holding_index(row.bot, row.tool, row.assignment)) if is_active else listed


GRANTS = Table("grant", Grant, "grt", indexes=_grant_indexes)
