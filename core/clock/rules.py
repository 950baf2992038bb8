"""Noticing that the clock has jumped, and looking again at all that waits for a time."""

from ..kernel.times import DAY_SECONDS
from ..kernel.world import Change, World, recheck_all_work
from .facts import ClockJumped
from .rows import clock_row

# A smaller step, as a time service makes, only makes a wait that much longer or shorter.
JUMP_SECONDS = 5
# One jump undoes another if their sizes differ by at most this share.
SAME_SIZE = 0.1


def _record(world: World, seconds: float, was_set: bool) -> None:
    recent = reversed(clock_row(world).recent)
    undone = (it.seq for it in recent if abs(it.seconds + seconds) <= abs(seconds) * SAME_SIZE)
    undoes = next(undone, 0)
    world.emit(ClockJumped(seconds, was_set or bool(undoes), undoes))


def notice_gap(world: World) -> None:
    """At a start. After a long gap the Host cannot tell a wrong clock from a long rest."""
    if not world.seq:
        return
    seconds = world.now - world.record(world.seq).at
    if not -JUMP_SECONDS <= seconds <= DAY_SECONDS:
        _record(world, seconds, was_set=seconds < 0)


def shift_backoffs(world: World, seconds: float) -> None:
    """The waits that are kept in memory keep their lengths."""
    world.timers.shift(seconds)
    for failing in world.failing.values():
        failing.until += seconds
    for tries in world.tries.values():
        tries.until = tries.until and tries.until + seconds
    for endpoint in world.endpoints.values():
        endpoint.until = endpoint.until and endpoint.until + seconds
        endpoint.not_before = endpoint.not_before and endpoint.not_before + seconds


class NoteClockSet(Change, frozen=True):
    """The clock was moved by so much while the Host ran."""

    is_retried = True

    seconds: float

    def decide(self, world: World) -> None:
        _record(world, self.seconds, was_set=True)
        for rule in world.registry.on_configure:
            rule(world)
        recheck_all_work(world)
