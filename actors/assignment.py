"""The Assignment actor: runs one Assignment's Turns, on its one transcript."""

from collections.abc import Callable

from ..core.transcripts.transcript import Transcript
from ..core.turns.rows import Turn, transcript_of
from .base import Ref
from .call_executor import CallExecutor
from .journal import Progress
from .runner import Runner


class AssignmentActor(Runner):
    def __init__(
        self, id: int, on_crash: Callable[[Ref], None], progress: Progress, executor: CallExecutor
    ) -> None:
        super().__init__(on_crash, progress, executor)
        self._transcript = Transcript(transcript_of("", "", id))

    def transcript_for(self, turn: Turn) -> Transcript:
        return self._transcript
