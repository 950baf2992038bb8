"""Rules 19 to 22: starting, reloading and stopping the Host, and going on after a crash."""

from collections.abc import Hashable

from msgspec import Struct

from ..bots.facts import PauseSet
from ..budgets.counting import count_interrupted
from ..clock.rules import notice_gap
from ..kernel.vocabulary import OWNER
from ..kernel.world import Change, World, recheck_all_work
from ..settings.setup import Setup
from ..turns import endings
from ..turns.facts import TurnResumed
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .facts import HostStarted, HostStopped
from .rows import host_row

MAX_RESUMES = 3


def _configure(world: World) -> None:
    for rule in world.registry.on_configure:
        rule(world)
    recheck_all_work(world)


def _resume(world: World, turn: Turn) -> None:
    if turn.resumes < MAX_RESUMES:
        world.emit(TurnResumed(turn.id))
        return
    why = f"it was interrupted {turn.resumes + 1} times in a row with nothing recorded"
    endings.fail(world, turn, why, "interrupted")


class Start(Change, frozen=True):
    version: str
    paused: bool = False

    def decide(self, world: World) -> None:
        notice_gap(world)
        host = host_row(world)
        world.emit(HostStarted(self.version, after_crash=not host.stopped_cleanly))
        if self.paused and not host.paused:
            world.emit(PauseSet("", True, OWNER))
        # Interrupted calls are all charged before any is sent again, so the budget sees them.
        for turn in world.live(TURNS):
            count_interrupted(world, turn)
        if not host.stopped_cleanly and not host_row(world).paused:
            for turn in world.live(TURNS):
                if turn.state == "running":
                    _resume(world, turn)
        _configure(world)


class Reconfigure(Change, frozen=True):
    is_retried = True

    setup: Setup

    def retry_key(self) -> Hashable:
        return Reconfigure

    def decide(self, world: World) -> None:
        world.undo.set(world, "setup", self.setup)
        _configure(world)


class Interrupt(Change, frozen=True):
    """The actor that had this Turn's flight crashed. The Turn goes on as after a restart."""

    is_retried = True

    turn: int

    def decide(self, world: World) -> None:
        turn = world.need(TURNS, self.turn)
        if world.flights.pop(turn.id, None) and turn.is_live:
            _resume(world, turn)


class Drain(Change, frozen=True):
    """Start no more steps. The answer is how many are still under way."""

    def decide(self, world: World) -> int:
        world.draining = True
        return len(world.flights)


class HostActivity(Struct, frozen=True):
    is_busy: bool
    next_due: float | None


class CheckActivity(Change, frozen=True):
    """Changes nothing. The answer is what is under way, and when something next falls due."""

    def decide(self, world: World) -> HostActivity:
        due, agenda = world.timers.next(), world.agenda
        is_owed = any(
            (world.touched, world.changed_endpoints, agenda.changed_bots, agenda.slot_freed)
        )
        is_due = due is not None and due <= world.now
        is_busy = (
            world.flights or is_owed or is_due or any(it(world) for it in world.registry.under_way)
        )
        return HostActivity(bool(is_busy), due)


class Stop(Change, frozen=True):
    def decide(self, world: World) -> None:
        world.flights.clear()
        world.emit(HostStopped())
