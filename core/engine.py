"""All of the Inbox's deciding, with no thread and no clock: changes in, commits out."""

from typing import Any

from .assignments.slots import serve_slots
from .bots.rows import BOTS
from .errors import Damage, Refusal
from .kernel.operation import Operation, perform
from .kernel.reader import Disk
from .kernel.record import Commit
from .kernel.row import Key
from .kernel.table import Table
from .kernel.world import Change, Duty, World
from .model_calls.endpoints import serve_endpoint
from .model_calls.tries import EndpointState
from .settings.setup import Setup
from .subjects import REGISTRY
from .turns import endings
from .turns.outcomes import Outcome
from .turns.tables import TURNS
from .turns.waking import serve_bot


class Engine:
    def __init__(self, disk: Disk, setup: Setup, now: float) -> None:
        self.world = World(disk, REGISTRY, setup, now)
        self.timers = self.world.timers
        # Bugs and damage that were contained, for the owner of the Engine to report.
        self.faults: list[Exception] = []

    def decide(self, change: Change, now: float, key: str = "") -> object:
        """Give the change's answer, or the exception that refused it.

        Only an Operation takes an idempotency `key`, which starts with whose it is.
        """
        world = self.world
        world.now = now
        mark = world.mark()
        try:
            if isinstance(change, Operation):
                return perform(world, change, key)
            return change.decide(world)
        except Refusal as refusal:
            world.roll_back(mark)
            return refusal
        except Exception as fault:
            world.roll_back(mark)
            self._contain(fault, change.turn if isinstance(change, Outcome) else 0)
            return fault

    def settle(self, now: float) -> Commit:
        """Do all that is owed, and hand over what has been accepted since the last commit."""
        world, agenda = self.world, self.world.agenda
        world.now = now
        for due in self.timers.take_due(now):
            if isinstance(due, EndpointState):
                world.changed_endpoints[due] = None
            elif due[0] is BOTS:
                agenda.changed_bots[str(due[1])] = None
            else:
                world.touch(*due)
        # Turns start last, so that they harvest all that this commit admits.
        while True:
            if world.touched:
                touched, world.touched = world.touched, {}
                for table, key in touched:
                    self._serve(REGISTRY.duties[table], table, key)
            elif agenda.slot_freed:
                agenda.slot_freed = False
                serve_slots(world)
            elif agenda.changed_bots:
                bots, agenda.changed_bots = agenda.changed_bots, {}
                for bot in bots:
                    self._serve(serve_bot, BOTS, bot)
            elif world.changed_endpoints:
                serve_endpoint(world, world.changed_endpoints.popitem()[0])
            else:
                return world.cut()

    def _serve(self, serve: Duty, table: Table[Any], key: Key) -> None:
        world = self.world
        mark = world.mark()
        try:
            self.timers.set((table, key), serve(world, key))
        except Exception as fault:
            world.roll_back(mark)
            # The rollback marks the row as changed, which would run the failing duty again.
            world.touched.pop((table, key), None)
            if table is BOTS:
                world.agenda.changed_bots.pop(str(key), None)
            self._contain(fault, int(key) if table is TURNS else 0)

    def _contain(self, fault: Exception, turn_id: int) -> None:
        """A fault costs the Turn that met it, and nothing else."""
        self.faults.append(fault)
        turn = self.world.get(TURNS, turn_id) if turn_id else None
        if turn and turn.is_live:
            endings.fail(self.world, turn, explain(fault))


def explain(fault: BaseException) -> str:
    """Describes a fault for people, without a bug's own message, which could hold a secret."""
    if isinstance(fault, Damage):
        return str(fault)
    return f"a bug in Wakeful ({type(fault).__name__}); the Host's log has the details"
