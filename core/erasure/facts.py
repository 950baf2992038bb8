"""Facts about erased text."""

from msgspec.structs import asdict

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..transcripts.rows import transcript_index
from .rows import ERASURES_INDEX, FORGETTINGS, SWEEPS, Forgetting, Sweep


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


class ForgettingAdvanced(Fact, frozen=True, tag="forgetting_advanced"):
    """One pass of a large `forget`. In the first, `forgetting` is 0."""

    forgetting: int
    bot: str
    conversation: str
    by: str
    source: int
    through: int
    after: int
    transcripts: tuple[str, ...]
    erased: int
    is_done: bool
    index: str = ""

    def apply(self, state: State, seq: int, at: float) -> None:
        fields = asdict(self)
        state.put(FORGETTINGS, Forgetting(id=fields.pop("forgetting") or seq, seq=seq, **fields))

    def place(self, reader: Reader) -> Place:
        return Place(self.bot, self.conversation)


class Swept(Fact, frozen=True, tag="swept"):
    sweep: str
    through: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.put(SWEEPS, Sweep(self.sweep, self.through, at))
