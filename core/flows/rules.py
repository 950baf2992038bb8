"""Starting an Assignment in a Flow, and moving it from state to state."""

from ..assignments import rules as assignments
from ..assignments.facts import RequestSent
from ..errors import Refusal
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.vocabulary import HOST, ITS_ORCHESTRATOR
from ..kernel.world import World
from ..merge_requests.briefings import for_coder
from ..merge_requests.facts import MergeRequestOpened
from ..merge_requests.rows import folder_of
from ..settings.home import Home
from ..turns.rows import Turn
from .facts import FlowMoved
from .rows import FLOW_PLACES, FlowPlace
from .settings import Flow, Transition


def flow_at(home: Home, place: FlowPlace) -> Flow | None:
    """None if the home no longer has the Flow, or that state of it."""
    flow = home.flows.get(place.flow)
    return flow if flow and place.state in flow.states else None


def briefing(flow: Flow, state: str) -> str:
    """What an Assignment is told on entering a state."""
    here = flow.states[state]
    ways = [
        f"`{name}` (to {it.to})" for name, it in here.ways_out.items() if not it.is_taken_by_host
    ]
    then = f"To go on, call move_flow with: {', '.join(ways)}." if ways else ""
    head = f"Your Flow is in the state `{state}`" + (", its end." if here.terminal else ".")
    return " ".join(filter(None, (head, here.instructions.strip(), then)))


def enter(
    world: World, id: int, name: str, state: str, transition: str = "", note: str = ""
) -> str:
    """Moves the Assignment to a state, and gives the briefing for that state."""
    flow = world.setup.home.flows[name]
    world.emit(FlowMoved(id, name, state, flow.states[state].terminal, transition), note, id)
    return briefing(flow, state)


def create_in(world: World, turn: Turn, title: str, name: str) -> int:
    flow = world.setup.home.flows[name]
    # The Assignment's id is the next `seq`.
    workspace = folder_of(world.seq + 1, "work") if flow.clone else ""
    return assignments.create(world, turn, title, flow.role, workspace)


def start(world: World, turn: Turn, id: int, name: str, instructions: str) -> None:
    """In a Flow with a clone, the first Turn starts once the Host has made that."""
    flow = world.setup.home.flows[name]
    told = enter(world, id, name, flow.start)
    if flow.clone:
        told = "\n\n".join([*for_coder(world, world.setup.home, turn.bot, id), told])
    sent = RequestSent(id, ITS_ORCHESTRATOR, turn.trusted, turn.depth + 1)
    task = world.emit(sent, instructions, turn.id)
    brief(world, id, told, Caller.of(turn), task)
    if flow.clone:
        world.emit(MergeRequestOpened(id, task, Caller.of(turn)), cause=turn.id)
    else:
        assignments.start_if_owed(world, id)


def brief(world: World, id: int, text: str, by: Caller, cause: int) -> None:
    world.emit(RequestSent(id, HOST, by.trusted, by.depth + 1), text, cause)


def way_out(reader: Reader, home: Home, id: int, transition: str) -> tuple[FlowPlace, Transition]:
    """The transition that an Assignment asks for, if its state has it."""
    place = reader.get(FLOW_PLACES, id)
    if place is None:
        raise Refusal("not_found", "you are in no Flow; just do the work, and report")
    flow = flow_at(home, place)
    if flow is None:
        raise Refusal("conflict", f"the home no longer has `{place.state}` in `{place.flow}`")
    way = flow.states[place.state].ways_out.get(transition)
    if way is None:
        message = f"there is no transition {transition[:80]!r} here. {briefing(flow, place.state)}"
        raise Refusal("not_found", message)
    if way.is_taken_by_host:
        raise Refusal("forbidden", f"only a reviewer's verdict takes `{transition}`")
    return place, way


def to_rework(world: World, coder: int) -> str:
    """Moves a coder to its rework state. Gives the briefing, or empty if the Flow is gone."""
    name = world.need(FLOW_PLACES, coder).flow
    flow = world.setup.home.flows.get(name)
    return enter(world, coder, name, flow.rework) if flow and flow.rework else ""
