"""What Orchestrators and Assignments share: keeping a transcript, and carrying out each step."""

from collections.abc import Callable
from typing import assert_never

from ..core import compaction
from ..core.effects import AskModel, Cancel, RunTool
from ..core.errors import Damage
from ..core.prompt import Request
from ..core.rows import Turn
from ..core.rules.outcomes import Outcome, RecordTrouble
from ..core.setup import window_tokens
from ..core.transcript import Transcript
from ..core.view import Disk
from .base import LoopActor, Ref
from .errands import Errands
from .journal import Progress


class Runner(LoopActor):
    # How many transcripts stay in memory between steps.
    kept_transcripts = 1

    def __init__(
        self, on_crash: Callable[[Ref], None], disk: Disk, progress: Progress, errands: Errands
    ) -> None:
        super().__init__(lambda _: self._crashed(on_crash))
        self._disk = disk
        self._progress = progress
        self._errands = errands
        self._transcripts: dict[str, Transcript] = {}
        self._flight = 0

    def _crashed(self, on_crash: Callable[[Ref], None]) -> None:
        self.on_stop()
        on_crash(self.actor_ref)

    def on_stop(self) -> None:
        """Its Cancel may still wait for a slow commit, and would then find no one."""
        self._errands.cancel(self._flight)

    def on_receive(self, message: AskModel | RunTool | Cancel) -> None:
        match message:
            case AskModel():
                self._flight = message.flight
                self._ask_model(message)
            case RunTool():
                self._flight = message.flight
                self._errands.run_tool(message)
            case Cancel():
                self._flight = 0
                self._errands.cancel(message.flight)
            case _:
                assert_never(message)

    def _ask_model(self, order: AskModel) -> None:
        turn, kit = order.turn, order.kit
        try:
            transcript = self._transcript(turn)
        except Damage as damage:
            self._errands.land(RecordTrouble(turn.id, order.flight, "lasting", str(damage)))
            return
        if outcome := self.instead_of_asking(order, transcript):
            self._errands.land(outcome)
            return
        window = window_tokens(order.home, turn.bot, turn.role)
        plan = compaction.plan(transcript, turn, kit.size_bytes, window, order.overflowed)
        work = plan or Request(kit.prompt, tuple(transcript.entries), memo=transcript.memo)
        self._errands.ask_model(order, work)

    def instead_of_asking(self, order: AskModel, transcript: Transcript) -> Outcome | None:
        return None

    def _transcript(self, turn: Turn) -> Transcript:
        name, recent = turn.transcript, self._progress.recent
        transcript = self._transcripts.pop(name, None) or Transcript(name)
        # An Assignment's transcript has nothing older than the Assignment.
        if turn.assignment > recent.since:
            transcript.catch_up(recent)
        elif transcript.seq <= recent.since or not transcript.follow(recent):
            with self._disk.snapshot() as view:
                transcript.catch_up(view)
        if len(self._transcripts) >= self.kept_transcripts:
            del self._transcripts[next(iter(self._transcripts))]
        self._transcripts[name] = transcript
        return transcript
