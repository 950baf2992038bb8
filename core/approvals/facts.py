"""Facts about approvals and grants."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import move
from ..kernel.state import State
from ..kernel.vocabulary import ApprovalState
from ..turns.facts import TurnFact
from ..turns.tables import TURNS
from .needs import NeedKind
from .rows import APPROVAL_MOVES, APPROVALS, GRANTS, Approval, Grant, Scope


class ApprovalAsked(TurnFact, frozen=True, tag="approval_asked"):
    """Text: the call's arguments, as JSON.

    It is for the Turn's next call, unless it is asked together with the approval `first`. Then it
    is for the later call of that step whose index is `call`.
    """

    text_owner = "conversation"

    tool: str
    expires_at: float
    first: int = 0
    call: int = 0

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
                first=self.first,
            ),
        )
        if self.first:
            first = state.need(APPROVALS, self.first)
            state.update(APPROVALS, first, others=(*first.others, seq))
            state.update(TURNS, turn, approvals_ahead=(*turn.approvals_ahead, (self.call, seq)))
        else:
            state.update(TURNS, turn, approval=seq)


def _place_of(reader: Reader, id: int) -> Place:
    approval = reader.need(APPROVALS, id)
    return Place(approval.bot, approval.conversation)


class GrantOffered(Fact, frozen=True, tag="grant_offered"):
    """Text: the Needs that made the call ask, as JSON. A grant covers these and nothing else."""

    text_owner = "conversation"

    approval: int
    trusted: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        approval = state.need(APPROVALS, self.approval)
        state.update(APPROVALS, approval, offer=seq, trusted=self.trusted)

    def place(self, reader: Reader) -> Place:
        return _place_of(reader, self.approval)


class ApprovalSettled(Fact, frozen=True, tag="approval_settled"):
    """Text: the reason, if one was given."""

    text_owner = "conversation"

    approval: int
    state: ApprovalState
    by: str
    scope: Scope = "once"

    def apply(self, state: State, seq: int, at: float) -> None:
        approval = state.need(APPROVALS, self.approval)
        end = move(APPROVAL_MOVES, approval.state, self.state)
        state.update(
            APPROVALS,
            approval,
            state=end,
            decided_by=self.by,
            decided_at=at,
            reason=seq,
            scope=self.scope,
        )
        state.touch(TURNS, approval.turn)

    def place(self, reader: Reader) -> Place:
        return _place_of(reader, self.approval)


class GrantGiven(Fact, frozen=True, tag="grant_given"):
    """Text: the command, host or arguments that it covers."""

    text_owner = "conversation"

    approval: int
    kind: NeedKind
    assignment: int
    holds_after_outsiders: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        approval = state.need(APPROVALS, self.approval)
        state.add(
            GRANTS,
            Grant(
                id=seq,
                bot=approval.bot,
                tool=approval.tool,
                kind=self.kind,
                assignment=self.assignment,
                holds_after_outsiders=self.holds_after_outsiders,
                approval=approval.id,
            ),
        )

    def place(self, reader: Reader) -> Place:
        return _place_of(reader, self.approval)

    def outlives_retention(self, reader: Reader, seq: int) -> bool:
        return not self.assignment and reader.need(GRANTS, seq).state == "active"


class GrantRevoked(Fact, frozen=True, tag="grant_revoked"):
    grant: int
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        grant = state.need(GRANTS, self.grant)
        state.update(GRANTS, grant, state="revoked", revoked_by=self.by, revoked_at=at)

    def place(self, reader: Reader) -> Place:
        return _place_of(reader, reader.need(GRANTS, self.grant).approval)
