"""Facts about erased text."""

from ..kernel.record import Fact
from ..kernel.state import State
from ..transcripts.rows import transcript_index
from .rows import ERASURES_INDEX, SWEEPS, Sweep


class TextErased(Fact, frozen=True, tag="text_erased"):
    seqs: tuple[int, ...]
    transcripts: tuple[str, ...]
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.link(ERASURES_INDEX, seq)
        for erased in self.seqs:
            state.erase(erased)
        for transcript in self.transcripts:
            state.link(transcript_index(transcript), seq)


class Swept(Fact, frozen=True, tag="swept"):
    sweep: str
    through: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.put(SWEEPS, Sweep(self.sweep, self.through, at))
