"""An approval, and the states that it moves through."""

from ..kernel import ids
from ..kernel.row import Row
from ..kernel.table import Table
from ..kernel.vocabulary import ApprovalState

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


def approvals_index(state: ApprovalState) -> str:
    return f"approval/{state}"


APPROVALS = Table(
    "approval",
    Approval,
    ids.APPROVAL,
    live=lambda row: row.state == "pending",
    indexes=lambda row: (approvals_index(row.state),),
)
