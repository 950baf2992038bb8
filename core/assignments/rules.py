"""Creating an Assignment (rule 12), and its requests and Reports (rule 14)."""

from ..kernel.vocabulary import ITS_ORCHESTRATOR, Author, Kind, ReportStatus, Role, Status
from ..kernel.world import World
from ..sources.rows import Origin
from ..sources.rules import admit
from ..transcripts.facts import RequestsShown
from ..turns.facts import TurnStarted
from ..turns.rows import Turn
from ..turns.rules import hold, store_prompt
from ..turns.tables import TURNS
from .facts import AssignmentCreated, RequestSent
from .rows import ASSIGNMENTS
from .slots import has_slot, no_slot_text


def create(world: World, by: Turn, title: str, role: Role = "worker", workspace: str = "") -> int:
    """Creates an Assignment in the Turn's Conversation. It is idle until it gets a request."""
    return world.emit(AssignmentCreated(by.bot, by.conversation, role, workspace), title, by.id)


def request(world: World, id: int, text: str, by: Turn, sender: str = ITS_ORCHESTRATOR) -> None:
    """Send a request that follows from a Turn."""
    world.emit(RequestSent(id, sender, by.trusted, by.depth + 1), text, by.id)
    start_if_owed(world, id)


def start_if_owed(world: World, id: int) -> None:
    """Start a Turn for the requests that none has read. With no slot free, it waits for one."""
    assignment = world.need(ASSIGNMENTS, id)
    if assignment.in_turn or not assignment.unread:
        return
    full = "" if has_slot(world) else no_slot_text(world)
    if profile := world.setup.home.profiles.get(assignment.bot):
        prompt = store_prompt(world, world.setup.kit(assignment.bot, assignment.role))
    else:
        # The Turn is held until the profile is back, and takes up its prompt then.
        prompt = world.need(TURNS, assignment.last_turn or world.record(id).cause).prompt
    started = TurnStarted(
        bot=assignment.bot,
        conversation=assignment.conversation,
        assignment=id,
        role=assignment.role,
        number=assignment.turns + 1,
        prompt=prompt,
        trusted=assignment.trusted,
        depth=assignment.depth,
    )
    turn_id = world.emit(started, cause=assignment.unread[0])
    world.emit(RequestsShown(turn_id, assignment.unread, profile.timezone if profile else "UTC"))
    if full:
        hold(world, world.need(TURNS, turn_id), "slot", full)


def origin_in(
    turn: Turn,
    kind: Kind,
    author: Author,
    sender: str,
    status: Status,
    *,
    addressed: bool = True,
    expects_reply: bool = False,
    related_report: int = 0,
) -> Origin:
    """The Origin of a Report or a Notice of an Assignment's Turn."""
    return Origin(
        bot=turn.bot,
        conversation=turn.conversation,
        kind=kind,
        author=author,
        sender=sender,
        status=status,
        addressed=addressed,
        expects_reply=expects_reply,
        trusted=turn.trusted,
        depth=turn.depth,
        turn=turn.id,
        assignment=turn.assignment,
        assignment_turn=turn.number,
        related_report=related_report,
    )


def report(world: World, turn: Turn, status: ReportStatus, text: str, expects_reply: bool) -> int:
    origin = origin_in(turn, "report", "bot", turn.bot, status, expects_reply=expects_reply)
    return admit(world, origin, text)
