"""The Orchestrator actor: runs one bot's Turns, with a transcript for each Conversation."""

from collections.abc import Callable

from ..core.prompt import BYTES_PER_TOKEN
from ..core.settings.setup import window_tokens
from ..core.transcripts.transcript import Transcript
from ..core.turns.effects import AskModel
from ..core.turns.rows import Turn
from ..tools.memory.tools import has_memory, recall
from .base import Ref
from .call_executor import CallExecutor
from .journal import Progress
from .runner import Runner

NOTES_WINDOW_SHARE = 20
# How many transcripts stay in memory beyond the number of calls under way.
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
        self.catch_up(transcript)
        while len(self._transcripts) >= len(self._flights) + IDLE_TRANSCRIPTS:
            del self._transcripts[next(iter(self._transcripts))]
        self._transcripts[turn.conversation] = transcript
        return transcript

    def notes_for(self, order: AskModel, transcript: Transcript) -> Callable[[], str] | None:
        """A transcript that starts afresh is first shown the bot's notes."""
        turn = order.turn
        if "read_notes" not in order.kit.tools or not transcript.is_fresh():
            return None
        if not has_memory(order.home, turn.bot):
            return None
        tokens = window_tokens(order.home, turn.bot, turn.role) // NOTES_WINDOW_SHARE
        return lambda: recall(order.home, turn.bot, turn.conversation, tokens * BYTES_PER_TOKEN)
