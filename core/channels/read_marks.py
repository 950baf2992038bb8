"""How far a channel's history has been read, for a service that keeps no such place for us."""

from ..clock.rows import clock_row
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import Row
from ..kernel.state import State
from ..kernel.table import Table
from ..kernel.world import Change, World


class Mark(Row, frozen=True):
    """The id is `BOT/CHANNEL`. Every message from before `at` has been admitted or refused."""

    id: str
    at: float


MARKS = Table("mark", Mark, live=lambda row: True)


# How far back to read if a mark lies ahead, and it is not known when the clock went wrong.
REREAD_SECONDS = 3600


def read_until(reader: Reader, bot: str, channel: str, now: float) -> float | None:
    """A mark that lies ahead was a wrong clock's. Reading a message again admits nothing twice."""
    mark = reader.get(MARKS, f"{bot}/{channel}")
    if mark is None or mark.at <= now:
        return mark.at if mark else None
    return min(clock_row(reader).left_at or now, now - REREAD_SECONDS)


class ChannelRead(Fact, frozen=True, tag="channel_read"):
    bot: str
    channel: str
    until: float

    def apply(self, state: State, seq: int, at: float) -> None:
        state.put(MARKS, Mark(f"{self.bot}/{self.channel}", self.until))

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)


class MoveMark(Change, frozen=True):
    bot: str
    channel: str
    until: float

    def decide(self, world: World) -> None:
        mark = world.get(MARKS, f"{self.bot}/{self.channel}")
        if mark is None or mark.at < self.until or self.until <= world.now < mark.at:
            world.emit(ChannelRead(self.bot, self.channel, self.until))
