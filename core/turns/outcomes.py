"""What comes back from a model call or a tool call."""

from msgspec import json

from ..alerts import failed_work
from ..assignments.slots import go_on_or_queue
from ..budgets.counting import count_failed
from ..kernel.world import Change, World
from ..model_calls import endpoints, retries, whole_answers
from ..model_calls.tries import Failure
from ..prompt import Answer, Trouble, Usage
from ..tool import Tool
from ..transcripts.facts import AnswerRejected, Compacted, ModelAnswered, NotesShown, SummaryFailed
from . import endings, tool_calls
from .rows import Turn
from .tables import TURNS


class Outcome(Change, frozen=True):
    """The end of a model call or tool call. It is dropped if that flight was cancelled."""

    turn: int
    flight: int

    def decide(self, world: World) -> None:
        if world.flights.get(self.turn) == self.flight:
            del world.flights[self.turn]
            world.touch(TURNS, self.turn)
            turn = world.need(TURNS, self.turn)
            if turn.is_live:
                self.land(world, turn)
            endpoints.end_call(world, self.turn)

    def land(self, world: World, turn: Turn) -> None:
        raise NotImplementedError


class Paid(Outcome, frozen=True, gc=False):
    model: str
    usage: Usage
    money: float

    def end_tries(self, world: World, turn: Turn) -> Turn:
        """The server has answered, so the step's trouble is over."""
        endpoints.note_answer(world, turn)
        failed_work.note_answer(world, turn.asking)
        if not (turn.hold or turn.id in world.tries):
            return turn
        tries = world.tries.pop(turn.id, None)
        if tries and tries.sending == "input":
            retries.set_history_aside(world, turn)
        elif tries and any(it.trouble == "refused" for it in tries.failures.values()):
            retries.withdraw_refused(world, turn)
        if turn.hold:
            go_on_or_queue(world, turn)
        return world.need(TURNS, turn.id)


class RecordAnswer(Paid, frozen=True):
    answer: Answer

    def land(self, world: World, turn: Turn) -> None:
        tries = world.tries.get(turn.id)
        if tries and tries.sending == "probe":
            count_failed(world, turn, self.usage)
            endpoints.note_answer(world, turn)
            retries.after_probe(tries)
            return
        turn = self.end_tries(world, turn)
        answer, text = self.answer, self.answer.text.strip()
        cost = self.model, self.usage, self.money
        if flaw := whole_answers.flaw_in(world, turn, answer):
            world.emit(AnswerRejected(turn.id, *cost, turn.prompt), flaw.correction())
            if turn.was_corrected:
                why = f"the model's answer {flaw.what}, even after a correction"
                endings.fail(world, world.need(TURNS, turn.id), why)
            return
        fact = ModelAnswered(turn.id, *cost, turn.prompt, len(answer.calls), bool(text))
        world.emit(fact, json.encode(answer).decode())
        if not answer.calls:
            note = "\n\n[Cut short at the model's output limit.]" if answer.cut else ""
            endings.close(world, world.need(TURNS, turn.id), text and text + note)


class RecordSummary(Paid, frozen=True):
    """`summary` is empty if the model gave no whole one."""

    summary: str
    kept: tuple[int, ...]

    def land(self, world: World, turn: Turn) -> None:
        turn = self.end_tries(world, turn)
        cost = self.model, self.usage, self.money
        if self.summary:
            world.emit(Compacted(turn.id, *cost, self.kept), self.summary)
            return
        world.emit(SummaryFailed(turn.id, *cost))
        if turn.summary_failed:
            why = "its transcript is near the model's window, and the model gave no whole summary"
            endings.fail(world, world.need(TURNS, turn.id), why + retries.overflow_advice(turn))


class RecordNotes(Outcome, frozen=True):
    notes: str

    def land(self, world: World, turn: Turn) -> None:
        world.emit(NotesShown(turn.id), self.notes)


class RecordResult(Outcome, frozen=True):
    """A result that is a Change is decided here, and its answer is the result."""

    tool: Tool
    result: object

    def land(self, world: World, turn: Turn) -> None:
        result = self.result
        if isinstance(result, Change):
            change = result
            result = tool_calls.attempt(world, lambda: change.decide(world))
        tool_calls.finish(world, turn, self.tool, result)
        if not isinstance(self.result, Change):
            whole_answers.note_result(world, turn, result)


class RecordTrouble(Outcome, frozen=True):
    trouble: Trouble
    message: str
    retry_after_seconds: float = 0
    usage: Usage = Usage()

    def land(self, world: World, turn: Turn) -> None:
        failure, tries = Failure(self.trouble, self.message), world.tries.get(turn.id)
        count_failed(world, turn, self.usage)
        if self.trouble in retries.TRANSIENT:
            is_first_try = not ((tries and tries.rounds) or turn.hold)
            endpoints.note_failure(world, turn, failure, self.retry_after_seconds, is_first_try)
        else:
            endpoints.note_answer(world, turn)
        retries.after_failure(world, world.need(TURNS, turn.id), turn.asking, failure)
