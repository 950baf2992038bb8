"""Counting what it costs to turn a voice note into words (rule 24)."""

from ..budgets.facts import add_spending
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..kernel.world import Change, World
from ..prompt import Usage


class VoiceTranscribed(Fact, frozen=True, tag="voice_transcribed"):
    """A voice note reached the model for transcription. It belongs to no Turn."""

    bot: str
    model: str
    usage: Usage
    money: float

    def apply(self, state: State, seq: int, at: float) -> None:
        add_spending(state, self.bot, at, self.usage, self.money)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)


class CountTranscription(Change, frozen=True):
    bot: str
    model: str
    usage: Usage
    money: float

    def decide(self, world: World) -> None:
        world.emit(VoiceTranscribed(self.bot, self.model, self.usage, self.money))
