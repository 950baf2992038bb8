"""What comes back from a model call or a tool call, and rule 11's retries."""

from msgspec import json

from .. import ids
from ..effects import TryFailed
from ..facts.steps import Compacted, ModelAnswered, NotesShown, SummaryFailed
from ..prompt import Answer, Trouble, Usage
from ..rows import Turn
from ..tables import TURNS
from ..tool import Tool
from ..world import Backoff, Change, World
from . import calls, endings
from .messages import announce
from .turns import go_on, hold

MAX_RETRY_AFTER_SECONDS = 86400


class Outcome(Change, frozen=True):
    """The end of a flight. That of a flight that was cancelled is dropped."""

    turn: int
    flight: int

    def decide(self, world: World) -> None:
        if world.flights.get(self.turn) == self.flight:
            del world.flights[self.turn]
            world.touch(TURNS, self.turn)
            turn = world.need(TURNS, self.turn)
            if turn.is_live:
                self.land(world, turn)

    def land(self, world: World, turn: Turn) -> None:
        raise NotImplementedError


class Paid(Outcome, frozen=True):
    model: str
    usage: Usage
    money: float


class RecordAnswer(Paid, frozen=True):
    answer: Answer

    def land(self, world: World, turn: Turn) -> None:
        world.backoffs.pop(turn.id, None)
        go_on(world, turn)
        answer, text = self.answer, self.answer.text.strip()
        cost = self.model, self.usage, self.money
        fact = ModelAnswered(turn.id, *cost, turn.prompt, len(answer.calls), bool(text))
        world.emit(fact, json.encode(answer).decode())
        if answer.calls:
            return
        if answer.cut and not text:
            why = "the model reached its output limit before it answered (`max_output_tokens`)"
            endings.fail(world, world.need(TURNS, turn.id), why)
            return
        note = "\n\n[Cut short at the model's output limit.]" if answer.cut else ""
        endings.close(world, world.need(TURNS, turn.id), text + note)


class RecordSummary(Paid, frozen=True):
    summary: str
    kept: tuple[int, ...]

    def land(self, world: World, turn: Turn) -> None:
        world.backoffs.pop(turn.id, None)
        go_on(world, turn)
        cost = self.model, self.usage, self.money
        if self.summary:
            world.emit(Compacted(turn.id, *cost, self.kept), self.summary)
            return
        world.emit(SummaryFailed(turn.id, *cost))
        why = "its transcript is near the model's window, and the model gave no summary of it"
        endings.fail(world, turn, why + _way_out(turn))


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
            result = calls.attempt(world, lambda: change.decide(world))
        calls.finish(world, turn, self.tool, result)


class RecordTrouble(Outcome, frozen=True):
    trouble: Trouble
    message: str
    retry_after_seconds: float = 0

    def land(self, world: World, turn: Turn) -> None:
        last = world.backoffs.get(turn.id, Backoff())
        if self.trouble == "passing":
            self._back_off(world, turn, last)
        elif self.trouble == "lasting":
            endings.fail(world, turn, self.message)
        elif last.overflowed or turn.compacted:
            endings.fail(world, turn, self.message + _way_out(turn))
        else:
            world.backoffs[turn.id] = Backoff(last.tries, overflowed=True)

    def _back_off(self, world: World, turn: Turn, last: Backoff) -> None:
        retry, tries = world.setup.home.settings.retry, last.tries + 1
        seconds = min(retry.first_seconds * 2 ** min(last.tries, 30), retry.max_seconds)
        # Up to a quarter less, by Turn, so that those that failed together do not return together.
        seconds *= 1 - turn.id * 37 % 100 / 400
        seconds = max(seconds, min(self.retry_after_seconds, MAX_RETRY_AFTER_SECONDS))
        world.backoffs[turn.id] = Backoff(tries, world.now + seconds, last.overflowed)
        world.do(TryFailed(turn, tries, self.message))
        if tries < retry.tries_before_hold and seconds <= retry.max_seconds:
            return
        hold(world, turn, "provider", self.message)
        if not turn.told_held:
            who = ids.optional(ids.ASSIGNMENT, turn.assignment) or f"Turn {turn.number}"
            text = f"{who} is held: {self.message}\n\nIt goes on by itself when the model answers."
            announce(world, turn.bot, turn.conversation, text, turn.id)


def _way_out(turn: Turn) -> str:
    reset = "" if turn.assignment else ", or start afresh with `wakeful conversation reset`"
    return f". Check the model's `context_tokens`{reset}."
