"""What Orchestrators and Assignments share: carrying out each step, and owning its call."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, assert_never

from ..core.errors import Damage
from ..core.prompt import BYTES_PER_TOKEN, ModelRequest
from ..core.settings.home import Home
from ..core.settings.setup import window_tokens
from ..core.transcripts.compaction import CompactionPlan
from ..core.transcripts.next_request import next_request
from ..core.transcripts.transcript import Transcript
from ..core.turns.effects import AskModel, Cancel, RunTool
from ..core.turns.outcomes import Outcome, RecordNotes, RecordTrouble
from ..core.turns.rows import Turn
from ..store.recent import Recent
from ..tools.memory import repository
from ..tools.memory.tools import has_memory, recall
from .base import LoopActor, Ref
from .call_executor import CallExecutor, outcome_of_fault
from .journal import Progress
from .messages import Prepare, Retire

NOTES_WINDOW_SHARE = 20

Call = Callable[[], Awaitable[Outcome]]


class Runner(LoopActor):
    def __init__(
        self, on_crash: Callable[[Ref], None], progress: Progress, executor: CallExecutor
    ) -> None:
        # A closure over `self` would be a cycle, and keep the transcripts until a full collection.
        super().__init__(lambda _: None)
        self._on_crash = on_crash
        self._progress = progress
        self._executor = executor
        # Its model calls and tool calls that are under way, by flight number.
        self._flights: dict[int, asyncio.Task[None]] = {}
        # The model calls that wait for their commit.
        self._prepared: dict[int, Call | None] = {}

    def transcript_for(self, turn: Turn) -> Transcript:
        """The Turn's transcript, as far as this actor has followed it."""
        raise NotImplementedError

    def notes_for(self, order: AskModel, transcript: Transcript) -> Callable[[], str] | None:
        """A transcript that starts afresh is first shown the bot's notes."""
        turn = order.turn
        if "read_notes" not in order.kit.tools or not transcript.is_fresh():
            return None
        if not has_memory(order.home, turn.bot):
            return None
        tokens = window_tokens(order.home, turn.bot, turn.role) // NOTES_WINDOW_SHARE
        return partial(_read_notes, order.home, turn, tokens * BYTES_PER_TOKEN)

    def on_receive(self, message: Prepare | AskModel | RunTool | Cancel | Retire) -> None:
        match message:
            case AskModel():
                call = self._prepared.pop(message.flight, None) or self._model_call(message)
                assert call
                self._start(message, call)
            case Prepare():
                order = message.order
                self._prepared[order.flight] = self._model_call(order, message.unwritten)
            case RunTool():
                self._start(message, partial(self._executor.run_tool, message))
            case Cancel():
                self._cancel(message.flight)
            case Retire():
                self.stop()
            case _:
                assert_never(message)

    def on_stop(self) -> None:
        """Cancel every call, since a Cancel that waits for a slow commit would arrive too late."""
        self._prepared.clear()
        for flight in list(self._flights):
            self._cancel(flight)

    def on_failure(self, *failure: Any) -> None:
        self.on_stop()
        self._on_crash(self.actor_ref)

    def _model_call(self, order: AskModel, unwritten: Recent | None = None) -> Call | None:
        """Builds the request. None if `unwritten` rewrites the transcript, which has to wait."""
        transcript = self.transcript_for(order.turn)
        try:
            if not self._catch_up(transcript, order.turn, unwritten):
                return None
        except Damage as damage:
            return partial(_trouble, order, str(damage))
        if order.home.settings.models[order.turn.asking].agent:
            items, seq = tuple(transcript.items), transcript.seq
            return partial(self._executor.ask_agent, order, items, seq)
        read_notes, work = self.notes_for(order, transcript), next_request(transcript, order)
        if read_notes:
            return partial(self._show_notes_or_ask, read_notes, order, work)
        return partial(self._executor.ask_model, order, work)

    async def _show_notes_or_ask(
        self, read_notes: Callable[[], str], order: AskModel, work: ModelRequest | CompactionPlan
    ) -> Outcome:
        if notes := await asyncio.to_thread(read_notes):
            return RecordNotes(order.turn.id, order.flight, notes)
        return await self._executor.ask_model(order, work)

    def _start(self, order: AskModel | RunTool, call: Call) -> None:
        self._flights[order.flight] = self.actor_inbox.loop.create_task(self._run_call(order, call))

    async def _run_call(self, order: AskModel | RunTool, call: Call) -> None:
        try:
            outcome = await call()
        except (Exception, SystemExit, asyncio.CancelledError) as fault:
            # A cancellation that we did not ask for is a bug too, and must not hang the Turn.
            if order.flight not in self._flights:
                raise
            outcome = outcome_of_fault(order, fault)
        self._flights.pop(order.flight, None)
        self._executor.report(outcome)

    def _cancel(self, flight: int) -> None:
        if task := self._flights.pop(flight, None):
            task.cancel()
            self._executor.wait_at_close(task)

    def _catch_up(self, transcript: Transcript, turn: Turn, unwritten: Recent | None) -> bool:
        """From memory, if the recent commits are enough. No record is before its Assignment."""
        recent = unwritten or self._progress.recent
        if (transcript.seq or turn.assignment) > recent.since and transcript.follow(recent):
            return True
        with self._executor.disk.snapshot() as reader:
            transcript.catch_up(reader)
        return not unwritten or transcript.follow(unwritten)


async def _trouble(order: AskModel, message: str) -> Outcome:
    return RecordTrouble(order.turn.id, order.flight, "lasting", message)


def _read_notes(home: Home, turn: Turn, room_bytes: int) -> str:
    learnt = repository.recall(home, turn.bot, room_bytes // 2) if turn.role == "coder" else ""
    own = recall(home, turn.bot, turn.conversation, room_bytes - len(learnt.encode()))
    return "\n\n".join(filter(None, (own, learnt)))
