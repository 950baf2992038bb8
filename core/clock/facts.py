"""The Fact that the clock has jumped."""

from msgspec.structs import replace

from ..kernel.record import Fact
from ..kernel.state import State
from ..kernel.times import DAY_SECONDS
from ..lifecycle.rows import HOSTS, host_row
from .rows import CLOCKS, JUMPS_INDEX, Clock, Jump, clock_row

REMEMBERED_JUMPS = 8


class ClockJumped(Fact, frozen=True, tag="clock_jumped"):
    """The clock reads `seconds` later than expected, or earlier if that is negative."""

    seconds: float
    # False for a gap before a start, in which the time may really have passed.
    was_set: bool
    # The earlier jump that this one takes back, which shows that the times between were wrong.
    undoes: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        clock, seconds = clock_row(state), self.seconds
        left_at, recent = clock.left_at, []
        for jump in clock.recent:
            if jump.seq != self.undoes:
                recent.append(replace(jump, doubted_until=jump.doubted_until + self.seconds))
                continue
            seconds += jump.seconds
            left_at = jump.at - jump.seconds if jump.seconds > 0 else left_at
        recent.append(Jump(seq, at, seconds, at + DAY_SECONDS))
        kept = tuple(recent[-REMEMBERED_JUMPS:])
        state.put(CLOCKS, Clock(seq=seq, at=at, recent=kept, left_at=left_at))
        state.link(JUMPS_INDEX, seq)
        if (host := host_row(state)).started_at > at:
            state.update(HOSTS, host, started_at=at)
