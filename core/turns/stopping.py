"""Rule 25: stopping a Turn or an Assignment, and starting an Assignment again."""

from ..assignments.facts import AssignmentStopped, RequestSent
from ..assignments.rows import ASSIGNMENTS, Assignment
from ..assignments.rules import start_if_owed
from ..assignments.slots import has_slot, no_slot_text
from ..assignments.views import AssignmentView, show_assignment
from ..conversations.facts import MessageSent
from ..erasure.rows import ERASURES_INDEX
from ..errors import Refusal
from ..kernel.caller import is_direct
from ..kernel.operation import Operation
from ..kernel.vocabulary import ITS_ORCHESTRATOR
from ..kernel.world import Change, World
from . import endings
from .rows import Turn
from .tables import TURNS
from .views import TurnView, show_turn


def stop_assignment(world: World, assignment: Assignment, by: str, cause: int = 0) -> None:
    # A person's stop may replace the Orchestrator's, and nothing replaces a person's.
    if assignment.stopped_by in ("", ITS_ORCHESTRATOR) and assignment.stopped_by != by:
        world.emit(AssignmentStopped(assignment.id, by), cause=cause)
    if assignment.in_turn:
        endings.stop(world, world.need(TURNS, assignment.last_turn), by)


def stop_turn(world: World, turn: Turn, by: str) -> None:
    if turn.assignment:
        stop_assignment(world, world.need(ASSIGNMENTS, turn.assignment), by)
    else:
        endings.stop(world, turn, by)


class StopAssignment(Operation, frozen=True):
    """Stop an Assignment. Only a person can start it again."""

    id: str

    def carry_out(self, world: World) -> AssignmentView:
        by = ITS_ORCHESTRATOR if self.by.bot else self.by.name
        stop_assignment(world, world.find(ASSIGNMENTS, self.id), by, cause=self.by.turn)
        return show_assignment(world, world.find(ASSIGNMENTS, self.id))


class ResumeAssignment(Operation, frozen=True):
    """Start an Assignment again, with a request if one is given.

    This also starts one that a person stopped.
    """

    id: str
    text: str = ""

    def carry_out(self, world: World) -> AssignmentView:
        assignment = world.find(ASSIGNMENTS, self.id)
        world.profile(assignment.bot)
        if not assignment.in_turn and not has_slot(world):
            raise Refusal("conflict", no_slot_text(world))
        sent = RequestSent(assignment.id, self.by.name, trusted=True, depth=1)
        world.emit(sent, self.text.strip() or "Go on with your work.")
        start_if_owed(world, assignment.id)
        return show_assignment(world, world.find(ASSIGNMENTS, self.id))


class StopTurn(Operation, frozen=True):
    """Stop a Turn. Unless it answers a person, its Sources then need repair."""

    id: str

    def carry_out(self, world: World) -> TurnView:
        turn = world.find(TURNS, self.id)
        if not turn.is_live:
            raise Refusal("conflict", f"{self.id} has already ended: it {turn.state}")
        stop_turn(world, turn, self.by.name)
        return show_turn(world, world.need(TURNS, turn.id))


class RecordStoppedDraft(Change, frozen=True):
    """What a Turn had streamed when it was stopped. People saw it, so it stays as a message."""

    turn: int
    text: str

    def decide(self, world: World) -> None:
        turn = world.need(TURNS, self.turn)
        if turn.state != "stopped" or not turn.for_person or not is_direct(turn.conversation):
            return
        # The draft could bring back a text that was forgotten meanwhile.
        if not world.scan(ERASURES_INDEX, turn.id, limit=1):
            sent = MessageSent(turn.bot, turn.conversation, "bot", turn.id)
            world.emit(sent, f"{self.text.rstrip()}\n\n[Stopped here.]", turn.id)
