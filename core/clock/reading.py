"""Reading a stored time across the clock's jumps. No stored time is ever rewritten."""

from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.times import DAY_SECONDS
from .facts import ClockJumped
from .rows import JUMPS_INDEX, clock_row

# A start this long after the last Fact is more likely a wrong date than a stop.
UNLIKELY_GAP_SECONDS = 30 * DAY_SECONDS


def corrected(reader: Reader, seq: int, at: float) -> float:
    """A time that was worked out at the Fact `seq`, such as a deadline, by today's clock.

    A wait thus keeps its length however the clock is set meanwhile.
    """
    return at if clock_row(reader).seq <= seq else Jumps(reader, seq).corrected(seq, at)


def reprieved(reader: Reader, seq: int, at: float, is_corrected: bool = False) -> float:
    """A deadline that an unlikely gap has passed waits a day, for the date to be put right.

    One that `is_corrected` has moved with each setting of the clock, so none has passed it.
    """
    gaps = (it for it in clock_row(reader).recent if it.seconds > UNLIKELY_GAP_SECONDS)
    for gap in gaps:
        is_passed = gap.seq > seq and at <= gap.doubted_until - DAY_SECONDS
        if is_passed and not (is_corrected and _was_set(reader, gap.seq)):
            at = gap.doubted_until
    return at


def _was_set(reader: Reader, jump: int) -> bool:
    fact = reader.record(jump).fact
    return isinstance(fact, ClockJumped) and fact.was_set


def trusted_now(reader: Reader, now: float) -> tuple[float, float | None]:
    """The time by which to erase, and when that next catches up with the clock.

    What is erased is gone, so a jump ahead counts only after a day of running.
    """
    doubted = [it for it in clock_row(reader).recent if it.seconds > 0 and now < it.doubted_until]
    ends = min((it.doubted_until for it in doubted), default=None)
    return now - sum(it.seconds for it in doubted), ends


class Jumps:
    """The jumps after some Fact, read once for many questions."""

    def __init__(self, reader: Reader, after: int = 0) -> None:
        facts = ((seq, reader.record(seq).fact) for seq in reader.walk(JUMPS_INDEX, after))
        self._all = {seq: fact for seq, fact in facts if isinstance(fact, ClockJumped)}
        undone = {fact.undoes for fact in self._all.values()}
        self._set = {seq: it for seq, it in self._all.items() if it.was_set or seq in undone}

    def corrected(self, seq: int, at: float) -> float:
        return at + sum(fact.seconds for later, fact in self._set.items() if later > seq)

    def error_at(self, seq: int) -> float:
        """What to add to the clock at that Fact, if it proved to be wrong then."""
        return sum(it.seconds for end, it in self._set.items() if 0 < it.undoes <= seq < end)

    def true_time(self, record: Record, now: float) -> float:
        """When a Fact happened, as far as is known."""
        at = record.at + self.error_at(record.seq) if self._set else record.at
        return at if at <= now else min(self.corrected(record.seq, record.at), at)
