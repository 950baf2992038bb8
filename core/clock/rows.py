"""What the Host remembers of its clock."""

from msgspec import Struct

from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.table import Table

JUMPS_INDEX = "clock/jump"


class Jump(Struct, frozen=True, array_like=True, gc=False):
    seq: int
    at: float
    seconds: float
    # When the Host will have run for a day since, by the clock as it is now.
    doubted_until: float


class Clock(Row, frozen=True):
    id: str = "clock"
    # The last jump.
    seq: int = 0
    at: float = 0
    # The last few jumps that no later one has undone.
    recent: tuple[Jump, ...] = ()
    # What the clock read just before the last wrong jump ahead that was put right.
    left_at: float = 0


CLOCKS = Table("clock", Clock, live=lambda row: True)

_STEADY = Clock()


def clock_row(reader: Reader) -> Clock:
    return reader.get(CLOCKS, _STEADY.id) or _STEADY
