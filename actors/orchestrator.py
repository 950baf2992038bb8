"""The Orchestrator actor: runs one bot's Turns, with a transcript for each Conversation."""

from collections.abc import Callable

from ..core.transcripts.transcript import Transcript
from ..core.turns.rows import Turn
from .base import Ref
from .call_executor import CallExecutor
from .journal import Progress
from .runner import Runner

# How many transcripts stay in memory beyond the number of calls prepared or under way.
IDLE_TRANSCRIPTS = 8


class OrchestratorActor(Runner):
    def __init__(
        self, bot: str, on_crash: Callable[[Ref], None], progress: Progress, executor: CallExecutor
    ) -> None:
        super().__init__(on_crash, progress, executor)
        self.bot = bot
        # Each Conversation's transcript, the least recently used first.
        self._transcripts: dict[str, Transcript] = {}

    def transcript_for(self, turn: Turn) -> Transcript:
        transcript = self._transcripts.pop(turn.conversation, None) or Transcript(turn.transcript)
        most = len(self._flights) + len(self._prepared) + IDLE_TRANSCRIPTS
        while len(self._transcripts) >= most:
            del self._transcripts[next(iter(self._transcripts))]
        self._transcripts[turn.conversation] = transcript
        return transcript
