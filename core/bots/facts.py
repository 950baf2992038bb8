"""Facts about bots."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from ..lifecycle.rows import HOSTS, host_row
from .rows import BOTS, bot_row


class PauseSet(Fact, frozen=True, tag="pause_set"):
    """An empty `bot` is the whole Host."""

    bot: str
    paused: bool
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        if self.bot:
            state.update(BOTS, bot_row(state, self.bot), paused=self.paused)
        else:
            state.update(HOSTS, host_row(state), paused=self.paused)

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)
