"""A channel's place in what it reads, for a service that counts that place in its own terms."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.row import Row
from ..kernel.state import State
from ..kernel.table import Table
from ..kernel.world import Change, World


class Cursor(Row, frozen=True):
    """The id is `BOT/CHANNEL`. Only the adapter reads `value`, which holds no one's words."""

    id: str
    value: str


CURSORS = Table("cursor", Cursor, live=lambda row: True)


class CursorMoved(Fact, frozen=True, tag="cursor_moved"):
    bot: str
    channel: str
    value: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.put(CURSORS, Cursor(f"{self.bot}/{self.channel}", self.value))

    def place(self, reader: Reader) -> Place:
        return Place(self.bot)


def cursor_of(reader: Reader, bot: str, channel: str) -> str:
    cursor = reader.get(CURSORS, f"{bot}/{channel}")
    return cursor.value if cursor else ""


class MoveCursor(Change, frozen=True):
    bot: str
    channel: str
    value: str

    def decide(self, world: World) -> None:
        if cursor_of(world, self.bot, self.channel) != self.value:
            world.emit(CursorMoved(self.bot, self.channel, self.value))
