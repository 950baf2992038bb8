"""Facts about Assignments."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..kernel.vocabulary import Role
from ..turns.facts import TurnFact
from ..turns.tables import TURNS
from .rows import ASSIGNMENTS, SLOT_WISHES, Assignment, SlotWish, assignments_index, dropped_index


class AssignmentCreated(Fact, frozen=True, tag="assignment_created"):
    """Text: its title."""

    text_owner = "conversation"

    bot: str
    conversation: str
    role: Role
    workspace: str

    def apply(self, state: State, seq: int, at: float) -> None:
        row = Assignment(
            id=seq,
            bot=self.bot,
            conversation=self.conversation,
            role=self.role,
            workspace=self.workspace,
            created_at=at,
        )
        state.add(ASSIGNMENTS, row)
        state.link(assignments_index(self.bot), seq)
        state.link(assignments_index(self.bot, self.conversation), seq)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)


class RequestSent(Fact, frozen=True, tag="request_sent"):
    """Text: the instructions, or a later request. `depth` is that of the Turn that reads it."""

    text_owner = "conversation"

    assignment: int
    sender: str
    trusted: bool
    depth: int

    def apply(self, state: State, seq: int, at: float) -> None:
        assignment = state.need(ASSIGNMENTS, self.assignment)
        state.update(
            ASSIGNMENTS,
            assignment,
            unread=(*assignment.unread, seq),
            trusted=assignment.trusted and self.trusted,
            depth=self.depth,
            stopped_by="",
        )

    def place(self, reader: Reader) -> Place:
        assignment = reader.need(ASSIGNMENTS, self.assignment)
        return Place(assignment.bot, assignment.conversation)


class AssignmentStopped(Fact, frozen=True, tag="assignment_stopped"):
    assignment: int
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        assignment = state.need(ASSIGNMENTS, self.assignment)
        for request in assignment.unread:
            state.link(dropped_index(self.assignment), request)
        state.update(ASSIGNMENTS, assignment, stopped_by=self.by, unread=())

    def place(self, reader: Reader) -> Place:
        assignment = reader.need(ASSIGNMENTS, self.assignment)
        return Place(assignment.bot, assignment.conversation)


class SlotWishSet(TurnFact, frozen=True, tag="slot_wish_set"):
    """The Turn's Conversation was refused a slot (`waiting`), or has been told of a free one."""

    waiting: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        state.put(SLOT_WISHES, SlotWish(f"{turn.bot}/{turn.conversation}", turn.id, self.waiting))
