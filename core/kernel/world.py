"""What a rule works on, and the three shapes that rules take: changes, reactions and duties."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, ClassVar

from msgspec import Struct

from ..model_calls.tries import EndpointKey, EndpointState, Repeats, Tries
from ..settings.profile import Profile
from ..settings.setup import Setup
from ..turns.rows import Turn
from .readback import Readback
from .reader import Disk, Reader
from .record import Effect, Fact, Record
from .state import State
from .table import Table
from .timers import Timers
from .undo import UndoDict

# A rule that joins the change which emitted a Fact of some kind. Replay runs none.
Reaction = Callable[["World", Record, Any], None]
# The rule that does whatever is owed to a row, given its key, and says when to look again. It runs
# when the row changes, at that time, and for each live row at a start or a reload. It looks only at
# the state, so running it again is harmless, and a restart needs no recovery code of its own.
Duty = Callable[["World", Any], float | None]
# Gives further records to erase with a Conversation, by its bot and its name.
TextFinder = Callable[[Reader, str, str], Iterable[int]]


@dataclass(frozen=True, kw_only=True)
class Registry:
    """All that the subjects have registered. `Subject` says what each part is."""

    facts: frozenset[type[Fact]]
    tables: dict[str, Table[Any]]
    duties: dict[Table[Any], Duty]
    reactions: dict[type[Fact], list[Reaction]]
    operations: frozenset[type["Change"]]
    on_configure: list[Callable[["World"], None]]
    under_way: list[Callable[["World"], bool]]
    other_texts: list[TextFinder]
    authorize: list[Callable[["World", Any], None]]


class Failing(Struct):
    """Work that met a fault, and is tried again at `until`."""

    what: str
    why: str
    failures: int
    until: float


class World(State):
    """The state, with the settings, the time, and what this run of the Host has under way."""

    def __init__(self, disk: Disk, registry: Registry, setup: Setup, now: float) -> None:
        super().__init__(disk, registry.tables.values())
        self.registry = registry
        self.tables_with_duties = registry.duties
        self.setup = setup
        self.now = now
        # Set from SIGTERM on: what is under way may finish, and nothing else starts.
        self.draining = False
        # The model call or tool call that each Turn has under way. Whatever the rules keep in
        # memory goes in an UndoDict, so that a rollback takes it back with the Facts.
        self.flights: UndoDict[int, int] = UndoDict(self.undo)
        # Only a step that has failed or waited has Tries.
        self.tries: UndoDict[int, Tries] = UndoDict(self.undo)
        self.repeats: UndoDict[int, Repeats] = UndoDict(self.undo)
        self.endpoints: UndoDict[EndpointKey, EndpointState] = UndoDict(self.undo)
        # The endpoint of each Turn's model call, and the endpoints whose queue needs a look.
        self.calling: UndoDict[int, EndpointState] = UndoDict(self.undo)
        self.changed_endpoints: dict[EndpointState, None] = {}
        # The order for the look that each watch has under way, and when each looks next.
        self.looks: UndoDict[int, Effect] = UndoDict(self.undo)
        self.next_looks: UndoDict[int, float] = UndoDict(self.undo)
        self.timers: Timers[Hashable] = Timers()
        # By the name of its timer, which for a duty is its table and key.
        self.failing: dict[Hashable, Failing] = {}
        # The digests of prompts known to be on disk, which saves each Turn a read.
        self.durable_prompts: set[str] = set()
        self._flight_numbers = count(1)
        self._readback = Readback(registry.facts)

    def emit(self, fact: Fact, text: str = "", cause: int = 0) -> int:
        """Record a Fact, and give its `seq`."""
        seq = self.seq + 1
        record = Record(seq, self.now, cause or fact.usual_cause(), fact, text)
        self._readback.check(record)
        self.apply(record)
        for react in self.registry.reactions.get(type(fact), ()):
            react(self, record, fact)
        return seq

    def do(self, effect: Effect) -> None:
        self.open.effects.append(effect)

    def start_flight(self, turn: Turn) -> int:
        flight = self.flights[turn.id] = next(self._flight_numbers)
        return flight

    def profile(self, bot: str) -> Profile:
        return self.setup.home.profile(bot)


class Change(Struct, frozen=True):
    """A request to the Inbox. It is accepted whole, or it raises Refusal and leaves nothing."""

    # Set for the news of something that has happened outside, which a fault must not lose.
    is_retried: ClassVar[bool] = False

    def retry_key(self) -> Hashable:
        """Of the failed changes with one key, only the last is tried again."""
        return repr(self) if self.is_retried else type(self)

    def decide(self, world: World) -> object:
        """Emit the Facts, and give the answer."""
        raise NotImplementedError


def recheck_all_work(world: World) -> None:
    for table in world.registry.duties:
        for row in world.live(table):
            world.touch(table, row.id)
    world.agenda.changed_bots.update(dict.fromkeys(world.agenda.by_bot))
    world.agenda.slot_freed = True
