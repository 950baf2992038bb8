"""Counting what it costs to turn a voice note into words (rule 24).

A call is recorded with an estimate before it is sent, so one that a crash cuts short still counts.
"""

from ..budgets.facts import add_spending
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import Row
from ..kernel.state import State
from ..kernel.table import Table
from ..kernel.world import Change, World
from ..lifecycle.rows import STARTS_INDEX
from ..prompt import Usage


class VoiceCall(Row, frozen=True):
    id: int
    is_open: bool = True


VOICE_CALLS = Table("voice_call", VoiceCall, live=lambda row: row.is_open)


class VoiceSent(Fact, frozen=True, tag="voice_sent"):
    """A voice note is about to be sent to the model. Its cost is an estimate."""

    bot: str
    model: str
    usage: Usage
    money: float

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(VOICE_CALLS, VoiceCall(seq))

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)


class VoiceUnreached(Fact, frozen=True, tag="voice_unreached"):
    """The call failed before it cost anything."""

    call: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.put(VOICE_CALLS, VoiceCall(self.call, is_open=False))


class VoiceTranscribed(Fact, frozen=True, tag="voice_transcribed"):
    """A voice note reached the model for transcription. It belongs to no Turn."""

    bot: str
    model: str
    usage: Usage
    money: float
    call: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        add_spending(state, self.bot, at, self.usage, self.money)
        if self.call:
            state.put(VOICE_CALLS, VoiceCall(self.call, is_open=False))

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)


class StartTranscription(Change, frozen=True):
    """Record that a transcription begins, and answer with the call's id."""

    estimate: VoiceSent

    def decide(self, world: World) -> int:
        return world.emit(self.estimate)


class EndTranscription(Change, frozen=True):
    """Record that a transcription has ended. With no `cost`, the estimate is counted."""

    call: int
    was_reached: bool = True
    cost: tuple[Usage, float] | None = None

    def decide(self, world: World) -> None:
        row = world.get(VOICE_CALLS, self.call)
        if row is None or not row.is_open:
            return
        sent = world.record(self.call).fact
        assert isinstance(sent, VoiceSent)
        usage, money = self.cost or (sent.usage, sent.money)
        heard = VoiceTranscribed(sent.bot, sent.model, usage, money, self.call)
        world.emit(heard if self.was_reached else VoiceUnreached(self.call), cause=self.call)


def count_if_cut_short(world: World, id: int) -> None:
    if world.scan(STARTS_INDEX, after=id, limit=1):
        EndTranscription(id).decide(world)
