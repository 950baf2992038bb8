"""Facts about approvals."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import move
from ..kernel.state import State
from ..kernel.vocabulary import ApprovalState
from ..turns.facts import TurnFact
from ..turns.tables import TURNS
from .rows import APPROVAL_MOVES, APPROVALS, Approval


class ApprovalAsked(TurnFact, frozen=True, tag="approval_asked"):
    """Text: the call's arguments, as JSON."""

    text_owner = "conversation"

    tool: str
    expires_at: float

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        state.add(
            APPROVALS,
            Approval(
                id=seq,
                turn=turn.id,
                bot=turn.bot,
                conversation=turn.conversation,
                assignment=turn.assignment,
                tool=self.tool,
                asked_at=at,
                expires_at=self.expires_at,
            ),
        )
        state.update(TURNS, turn, approval=seq)


class ApprovalSettled(Fact, frozen=True, tag="approval_settled"):
    """Text: the reason, if one was given."""

    text_owner = "conversation"

    approval: int
    state: ApprovalState
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        approval = state.need(APPROVALS, self.approval)
        end = move(APPROVAL_MOVES, approval.state, self.state)
        state.update(APPROVALS, approval, state=end, decided_by=self.by, decided_at=at, reason=seq)
        state.touch(TURNS, approval.turn)

    def place(self, reader: Reader) -> Place:
        approval = reader.need(APPROVALS, self.approval)
        return Place(approval.bot, approval.conversation)
