"""The Orchestrator actor: runs one bot's Turns, with a transcript for each Conversation."""

from ..core.effects import AskModel
from ..core.prompt import BYTES_PER_TOKEN
from ..core.rules.outcomes import Outcome, RecordNotes
from ..core.setup import window_tokens
from ..core.transcript import Transcript
from ..tools.memory import recall
from .runner import Runner

NOTES_WINDOW_SHARE = 20


class Orchestrator(Runner):
    kept_transcripts = 8

    def instead_of_asking(self, order: AskModel, transcript: Transcript) -> Outcome | None:
        """A transcript that starts afresh is first shown the bot's notes."""
        turn = order.turn
        if "read_notes" not in order.kit.tools or not transcript.is_fresh():
            return None
        tokens = window_tokens(order.home, turn.bot, turn.role) // NOTES_WINDOW_SHARE
        notes = recall(order.home, turn.bot, turn.conversation, tokens * BYTES_PER_TOKEN)
        return RecordNotes(turn.id, order.flight, notes) if notes else None
