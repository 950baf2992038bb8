"""What a person can do about a Turn that failed, or that waits for its provider."""

from ..errors import Refusal
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.world import World
from ..model_calls.endpoints import endpoints_of
from ..people.facts import RequestMade
from ..sources.facts import SourcesDismissed, SourcesRetried
from ..sources.rules import Counted, Repair
from ..sources.tables import SOURCES
from .rows import Turn
from .tables import TURNS
from .views import TurnView, show_turn


def left_broken(reader: Reader, turn: Turn) -> list[int]:
    """The Sources that need repair because this Turn did not succeed."""
    if turn.state not in ("failed", "stopped"):
        return []
    sources = (reader.need(SOURCES, id) for id in turn.source_ids)
    return [it.id for it in sources if it.state == "needs_repair" and it.turn == turn.id]


class RepairTurn(Operation, frozen=True):
    """Retry or dismiss all the Sources that a Turn left in need of repair."""

    id: str
    repair: Repair

    def carry_out(self, world: World) -> Counted:
        turn = world.find(TURNS, self.id)
        if self.repair == "retry":
            world.profile(turn.bot)
        broken = tuple(left_broken(world, turn))
        if not broken:
            raise Refusal("conflict", f"no Source of {self.id} needs repair")
        repaired = SourcesRetried if self.repair == "retry" else SourcesDismissed
        world.emit(repaired(broken, self.by.name), cause=broken[0])
        return Counted(len(broken))


class TryTurnNow(Operation, frozen=True):
    """Have a Turn that waits for its provider call it now, whatever the backoff."""

    id: str

    def carry_out(self, world: World) -> TurnView:
        turn = world.find(TURNS, self.id)
        world.profile(turn.bot)
        if not turn.is_live or turn.hold != "provider":
            raise Refusal("conflict", f"{self.id} is not waiting for its provider")
        if tries := world.tries.get(turn.id):
            tries.until = 0
        for endpoint in endpoints_of(world, turn).values():
            endpoint.until = endpoint.not_before = 0
            # It goes ahead of those in the queue, who then wait for the outcome of its call.
            endpoint.invited = turn.id
        world.emit(RequestMade("try_turn_now", self.by.name), cause=turn.id)
        world.touch(TURNS, turn.id)
        return show_turn(world, turn)
