"""Facts about proposals."""

from ..approvals.facts import ApprovalAsked
from ..approvals.rows import APPROVALS, Approval
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..turns.tables import TURNS
from .rows import REVISIONS, Revision


class ProposalMade(ApprovalAsked, frozen=True, tag="proposal_made"):
    """An approval that no Turn waits for. Text: what is proposed, as JSON."""

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        row = Approval(
            id=seq,
            turn=turn.id,
            bot=turn.bot,
            conversation=turn.conversation,
            assignment=turn.assignment,
            tool=self.tool,
            asked_at=at,
            expires_at=self.expires_at,
        )
        state.add(APPROVALS, row)


def is_proposal(reader: Reader, approval: int) -> bool:
    return isinstance(reader.record(approval).fact, ProposalMade)


class RevisionDrafted(Fact, frozen=True, tag="revision_drafted"):
    """Text: the Edit whose diff the approval shows, as JSON."""

    text_owner = "conversation"

    approval: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(REVISIONS, Revision(seq, self.approval))

    def place(self, reader: Reader) -> Place:
        approval = reader.need(APPROVALS, self.approval)
        return Place(approval.bot, approval.conversation)

    def usual_cause(self) -> int:
        return self.approval


class RevisionEnded(Fact, frozen=True, tag="revision_ended"):
    revision: int
    written: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(REVISIONS, state.need(REVISIONS, self.revision), is_over=True)

    def usual_cause(self) -> int:
        return self.revision
