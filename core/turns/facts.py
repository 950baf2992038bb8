"""Facts about the life of a Turn."""

from msgspec.structs import replace

from ..assignments.rows import ASSIGNMENTS
from ..bots.rows import BOTS, bot_row
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place, text_index
from ..kernel.row import move
from ..kernel.state import State
from ..kernel.vocabulary import Hold, Role, TurnState
from ..sources.facts import move_sources
from ..transcripts.rows import transcript_index
from .rows import TURN_MOVES, Turn
from .tables import TURNS, assignment_turns_index, turns_index


class TurnFact(Fact, frozen=True):
    """A Fact inside a Turn, which is its cause."""

    turn: int

    def place(self, reader: Reader) -> Place:
        turn = reader.need(TURNS, self.turn)
        return Place(turn.bot, turn.conversation)

    def text_indexes(self, reader: Reader) -> tuple[str, ...]:
        # Every step comes here, so it does without a Place.
        turn = reader.need(TURNS, self.turn)
        return (text_index(turn.bot, turn.conversation),)

    def usual_cause(self) -> int:
        return self.turn


class TurnStarted(Fact, frozen=True, tag="turn_started"):
    """Cause: the first Source that woke it, or the first request to its Assignment."""

    bot: str
    conversation: str
    assignment: int
    role: Role
    number: int
    prompt: str
    trusted: bool
    depth: int
    woke_by: tuple[int, ...] = ()
    late: bool = False

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(
            TURNS,
            Turn(
                seq,
                self.bot,
                self.conversation,
                self.assignment,
                self.role,
                self.number,
                self.prompt,
                self.trusted,
                self.depth,
                self.woke_by,
                self.late,
                at,
            ),
        )
        state.link(turns_index(self.bot, self.assignment), seq)
        if self.assignment:
            state.link(assignment_turns_index(self.bot), seq)
            assignment = state.need(ASSIGNMENTS, self.assignment)
            state.update(ASSIGNMENTS, assignment, turns=self.number, last_turn=seq, in_turn=True)
            return
        bot = bot_row(state, self.bot)
        told = bot.told_chain
        if told and self.depth == 1:
            told = tuple(name for name in told if name != self.conversation)
        state.update(BOTS, bot, turns=self.number, told_chain=told)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)


class PromptChanged(TurnFact, frozen=True, tag="prompt_changed"):
    prompt: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TURNS, state.need(TURNS, self.turn), prompt=self.prompt)


class TurnHeld(TurnFact, frozen=True, tag="turn_held"):
    """Text: why. `told` is False if a provider's hold was not announced in the Conversation."""

    text_owner = "conversation"

    hold: Hold
    told: bool = True

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        held = move(TURN_MOVES, turn.state, "held")
        told = turn.told_held or (self.hold == "provider" and self.told)
        state.update(TURNS, turn, state=held, hold=self.hold, reason=seq, told_held=told)


class TurnContinued(TurnFact, frozen=True, tag="turn_continued"):
    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        running = move(TURN_MOVES, turn.state, "running")
        state.update(TURNS, turn, state=running, hold=None, reason=0)


class TurnResumed(TurnFact, frozen=True, tag="turn_resumed"):
    """It goes on after a crash (rule 21)."""

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        state.update(TURNS, turn, resumes=turn.resumes + 1)


class SilenceChosen(TurnFact, frozen=True, tag="silence_chosen"):
    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TURNS, state.need(TURNS, self.turn), closing=True)


class EndingPlanned(TurnFact, frozen=True, tag="ending_planned"):
    """Text: the reply, if any. The Turn ends with it if all of this step's calls go well."""

    text_owner = "conversation"

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        state.update(TURNS, turn, planned_endings=(*turn.planned_endings, seq))


class TurnEnded(TurnFact, frozen=True, tag="turn_ended"):
    """Text: why it did not succeed."""

    text_owner = "conversation"

    state: TurnState
    # A person stopped their own question. It stays in the transcript, and needs no repair.
    settled: bool = False

    def apply(self, state: State, seq: int, at: float) -> None:
        turn = state.need(TURNS, self.turn)
        end, succeeded = move(TURN_MOVES, turn.state, self.state), self.state == "succeeded"
        ended = replace(turn, state=end, hold=None, ended_at=at, reason=0 if succeeded else seq)
        state.write(TURNS, turn, ended)
        if turn.assignment:
            state.update(ASSIGNMENTS, state.need(ASSIGNMENTS, turn.assignment), in_turn=False)
        elif succeeded or self.settled:
            move_sources(state, turn.source_ids, "handled", handled_at=at)
        else:
            move_sources(state, turn.source_ids, "needs_repair")
        if not succeeded:
            state.link(transcript_index(turn.transcript), seq)

    def text_indexes(self, reader: Reader) -> tuple[str, ...]:
        return () if self.state == "succeeded" else TurnFact.text_indexes(self, reader)
