"""The Assignment actor: runs one Assignment's Turns, on its one transcript."""

from collections.abc import Callable

from ..core.rows import Turn, transcript_of
from ..core.transcript import Transcript
from .base import Ref
from .errands import Errands
from .journal import Progress
from .runner import Runner


class Assignment(Runner):
    def __init__(
        self, id: int, on_crash: Callable[[Ref], None], progress: Progress, errands: Errands
    ) -> None:
        super().__init__(on_crash, progress, errands)
        self.id = id
        self._transcript = Transcript(transcript_of("", "", id))

    def transcript_for(self, turn: Turn) -> Transcript:
        recent = self._progress.recent
        # Its transcript has nothing older than the Assignment.
        if self.id > recent.since:
            self._transcript.catch_up(recent)
        else:
            self.catch_up(self._transcript)
        return self._transcript
