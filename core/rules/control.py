"""Rule 25: what a person can pause, stop and start again."""

from msgspec import Struct

from ..errors import Refusal
from ..facts.assignments import AssignmentStopped, RequestSent
from ..facts.host import PauseSet
from ..facts.steps import TranscriptReset
from ..rows import Assignment, Turn, transcript_of
from ..tables import ASSIGNMENTS, TURNS, bot_row, host_row, transcript_index
from ..views import AssignmentView, TurnView, show_assignment, show_turn
from ..words import ITS_ORCHESTRATOR
from ..world import Change, World
from . import endings
from .assignments import start_if_owed
from .running import look_at_everything
from .slots import has_slot, no_slot_text


class Pause(Struct, frozen=True):
    bot: str | None
    paused: bool


class SetPause(Change, frozen=True):
    """An empty `bot` is the whole Host. Steps that are under way finish; no other starts."""

    bot: str
    paused: bool
    by: str

    def decide(self, world: World) -> Pause:
        if self.bot:
            world.profile(self.bot)
        if (bot_row(world, self.bot) if self.bot else host_row(world)).paused != self.paused:
            world.emit(PauseSet(self.bot, self.paused, self.by))
            look_at_everything(world)
        return Pause(self.bot or None, self.paused)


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


class StopAssignment(Change, frozen=True):
    id: str
    by: str

    def decide(self, world: World) -> AssignmentView:
        stop_assignment(world, world.find(ASSIGNMENTS, self.id), self.by)
        return show_assignment(world, world.find(ASSIGNMENTS, self.id))


class ResumeAssignment(Change, frozen=True):
    """A person's request, which also starts an Assignment that a person stopped."""

    id: str
    text: str
    by: str

    def decide(self, world: World) -> AssignmentView:
        assignment = world.find(ASSIGNMENTS, self.id)
        world.profile(assignment.bot)
        if not assignment.in_turn and not has_slot(world):
            raise Refusal("conflict", no_slot_text(world))
        sent = RequestSent(assignment.id, self.by, trusted=True, depth=1)
        world.emit(sent, self.text.strip() or "Go on with your work.")
        start_if_owed(world, assignment.id)
        return show_assignment(world, world.find(ASSIGNMENTS, self.id))


class StopTurn(Change, frozen=True):
    id: str
    by: str

    def decide(self, world: World) -> TurnView:
        turn = world.find(TURNS, self.id)
        if not turn.is_live:
            raise Refusal("conflict", f"{self.id} has already ended: it {turn.state}")
        stop_turn(world, turn, self.by)
        return show_turn(world, world.need(TURNS, turn.id))


class Reset(Struct, frozen=True):
    bot: str
    conversation: str


class ResetConversation(Change, frozen=True):
    """The next Turn starts on an empty transcript. The history stays readable."""

    bot: str
    conversation: str
    by: str

    def decide(self, world: World) -> Reset:
        world.profile(self.bot)
        transcript = transcript_of(self.bot, self.conversation)
        if not world.scan(transcript_index(transcript), limit=1):
            raise Refusal("not_found", f"{self.bot} has had no Turn in {self.conversation!r}")
        for turn in world.agenda.desks[self.bot].turns.values():
            if turn.conversation == self.conversation:
                message = f"Turn {turn.number} is {turn.state} there; wait for it or stop it"
                raise Refusal("conflict", message)
        world.emit(TranscriptReset(transcript, self.by))
        return Reset(self.bot, self.conversation)
