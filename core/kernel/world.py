"""What a rule works on, and the three shapes that rules take: changes, reactions and duties."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

from msgspec import Struct, json

from ..errors import Refusal
from ..model_calls.tries import EndpointKey, EndpointState, Repeats, Tries
from ..readback import check_readable, check_storable
from ..settings.profile import Profile
from ..settings.setup import Setup
from ..turns.rows import Turn
from .reader import Disk
from .record import Effect, Fact, Record, TurnFact
from .row import Key
from .state import State
from .table import Table
from .timers import Timers

F = TypeVar("F", bound=Fact)


class World(State):
    """The state, with the settings, the time, and what this run of the Host has under way."""

    def __init__(self, disk: Disk, setup: Setup, now: float) -> None:
        super().__init__(disk)
        self.tables_with_duties = DUTIES
        self.setup = setup
        self.now = now
        # Set from SIGTERM on: what is under way may finish, and nothing else starts.
        self.draining = False
        # The model call or tool call that each Turn has under way.
        self.flights: dict[int, int] = {}
        self.tries: dict[int, Tries] = {}
        self.repeats: dict[int, Repeats] = {}
        self.endpoints: defaultdict[EndpointKey, EndpointState] = defaultdict(EndpointState)
        # The endpoint of each Turn's model call; and those that may have room for a waiting one.
        self.calling: dict[int, EndpointState] = {}
        self.stirred_endpoints: dict[EndpointState, None] = {}
        self.timers: Timers[tuple[Table[Any], Key] | EndpointState] = Timers()
        # Digests that were found on disk, so that each Turn need not look.
        self.durable_prompts: set[str] = set()
        self._flight_numbers = count(1)

    def emit(self, fact: Fact, text: str = "", cause: int = 0) -> int:
        """Record a Fact, and give its `seq`."""
        seq = self.seq + 1
        if not cause and isinstance(fact, TurnFact):
            cause = fact.turn
        record = Record(seq, self.now, cause, fact, text)
        check_readable(record)
        written = len(self.open.writes)
        self.apply(record)
        check_storable(self.open.writes[written:])
        for react in REACTIONS.get(type(fact), ()):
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

    def decide(self, world: World) -> object:
        """Emit the Facts, and give the answer."""
        raise NotImplementedError

    def fingerprint(self) -> bytes:
        """The input that an idempotency key is tied to."""
        return json.encode((type(self).__name__, self), order="deterministic")

    def remember(self, answer: object) -> str:
        """What to keep under an idempotency key, for `recall`."""
        return json.encode(answer).decode()

    def recall(self, world: World, kept: Record) -> object:
        if kept.erased:
            raise Refusal("conflict", "this was done before, and its answer has been forgotten")
        return json.decode(kept.text)


Reaction = Callable[[World, Record, F], None]
Duty = Callable[[World, Any], float | None]

REACTIONS: defaultdict[type[Fact], list[Reaction[Any]]] = defaultdict(list)
DUTIES: dict[Table[Any], Duty] = {}


def reacts_to(kind: type[F]) -> Callable[[Reaction[F]], Reaction[F]]:
    """Run a rule on each new Fact of a kind, as part of the same change. Replay runs none."""

    def register(reaction: Reaction[F]) -> Reaction[F]:
        REACTIONS[kind].append(reaction)
        return reaction

    return register


def duty(table: Table[Any]) -> Callable[[Duty], Duty]:
    """Name the rule that does whatever is owed to a row of a table, given its key.

    It runs when the row changes, at the time that it last returned, and for each live row at a
    start or a reload. It looks only at the state, so running it again is harmless, and a restart
    needs no recovery code of its own.
    """

    def register(serve: Duty) -> Duty:
        DUTIES[table] = serve
        return serve

    return register


def look_at_everything(world: World) -> None:
    for table in DUTIES:
        for row in world.live(table):
            world.touch(table, row.id)
    world.agenda.changed_bots.update(dict.fromkeys(world.agenda.by_bot))
    world.agenda.slot_freed = True
