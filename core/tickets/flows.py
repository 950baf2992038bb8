"""Starting an Assignment in a Flow, and moving it from state to state."""

from .. import ids
from ..errors import Refusal
from ..facts.assignments import RequestSent
from ..home import Home
from ..rows import Origin, Turn
from ..rules import assignments
from ..rules.sources import admit
from ..tables import ASSIGNMENTS
from ..view import View
from ..words import HOST, ITS_ORCHESTRATOR, NoticeStatus
from ..world import World
from .fence import why_fenced
from .flow_facts import FlowMoved, MergeRequestOpened
from .flow_rows import FLOW_PLACES, FlowPlace, MergeRequest, folder_of
from .rows import Actor
from .settings import Flow, Transition


def flow_at(home: Home, place: FlowPlace) -> Flow | None:
    """None if the home no longer has the Flow, or that state of it."""
    flow = home.flows.get(place.flow)
    return flow if flow and place.state in flow.states else None


def briefing(flow: Flow, state: str) -> str:
    """What an Assignment is told on entering a state."""
    here = flow.states[state]
    ways = [f"`{name}` (to {it.to})" for name, it in here.ways_out.items() if not it.is_the_hosts]
    then = f"To go on, call move_flow with: {', '.join(ways)}." if ways else ""
    head = f"Your Flow is in the state `{state}`" + (", its end." if here.terminal else ".")
    return " ".join(filter(None, (head, here.instructions.strip(), then)))


def enter(
    world: World, id: int, name: str, state: str, transition: str = "", note: str = ""
) -> str:
    """Gives the briefing."""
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
    sent = RequestSent(id, ITS_ORCHESTRATOR, turn.trusted, turn.depth + 1)
    task = world.emit(sent, instructions, turn.id)
    brief(world, id, told, Actor.of(turn), task)
    if flow.clone:
        world.emit(MergeRequestOpened(id, task, Actor.of(turn)), cause=turn.id)
    else:
        assignments.start_if_owed(world, id)


def brief(world: World, id: int, text: str, by: Actor, cause: int) -> None:
    world.emit(RequestSent(id, HOST, by.trusted, by.depth + 1), text, cause)


def way_out(view: View, home: Home, id: int, transition: str) -> tuple[FlowPlace, Transition]:
    """The transition that an Assignment asks for, if its state has it."""
    place = view.get(FLOW_PLACES, id)
    if place is None:
        raise Refusal("not_found", "you are in no Flow; just do the work, and report")
    flow = flow_at(home, place)
    if flow is None:
        raise Refusal("conflict", f"the home no longer has `{place.state}` in `{place.flow}`")
    way = flow.states[place.state].ways_out.get(transition)
    if way is None:
        message = f"there is no transition {transition[:80]!r} here. {briefing(flow, place.state)}"
        raise Refusal("not_found", message)
    if way.is_the_hosts:
        raise Refusal("forbidden", f"only a reviewer's verdict takes `{transition}`")
    return place, way


def to_rework(world: World, coder: int) -> str:
    """Gives the briefing, which is empty if the Flow is gone."""
    name = world.need(FLOW_PLACES, coder).flow
    flow = world.setup.home.flows.get(name)
    return enter(world, coder, name, flow.rework) if flow and flow.rework else ""


def notify(
    world: World, merge: MergeRequest, status: NoticeStatus, text: str, by: Actor, cause: int
) -> None:
    """A Notice about a merge request, for the coder's Orchestrator."""
    coder = world.need(ASSIGNMENTS, merge.assignment)
    origin = Origin(
        *(merge.bot, merge.conversation, "notice", "system", HOST),
        status=status,
        trusted=by.trusted and coder.trusted,
        depth=by.depth,
        assignment=coder.id,
    )
    admit(world, origin, text, cause=cause)


def hand_back(world: World, merge: MergeRequest, text: str, by: Actor, cause: int) -> None:
    """The coder goes on with this news. If it may not, its Orchestrator gets the news."""
    coder = world.need(ASSIGNMENTS, merge.assignment)
    why = f"it was stopped by {coder.stopped_by}" if coder.stopped_by else ""
    if merge.bot not in world.setup.home.profiles:
        why = "its bot has no profile"
    if why := why or why_fenced(world, coder.id):
        said = f"{ids.public(ids.ASSIGNMENT, coder.id)} was not given this, since {why}:\n\n{text}"
        notify(world, merge, "blocked", said, by, cause)
        return
    brief(world, coder.id, text, by, cause)
    assignments.start_if_owed(world, coder.id)
