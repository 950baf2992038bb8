"""The Orchestrator's tools for its Assignments, and an Assignment's tool for reporting."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct

from ...core.approvals import web_text
from ...core.assignments import rules as assignments
from ...core.assignments import slots
from ...core.assignments.rows import ASSIGNMENTS, Assignment, assignments_index
from ...core.assignments.views import activity_of
from ...core.errors import Refusal
from ...core.flows import rules as flows
from ...core.flows.rows import FLOW_PLACES
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.operation import perform
from ...core.kernel.vocabulary import ITS_ORCHESTRATOR, ReportStatus
from ...core.kernel.world import World
from ...core.merge_requests.reviews import GO_ON_REVIEWING
from ...core.merge_requests.rows import REVIEWS
from ...core.settings.home import Home
from ...core.tickets.access import distrust
from ...core.tickets.rows import TICKETS, Delegation
from ...core.tickets.start_fence import bind, pass_fence
from ...core.tool import ASSIGNMENTS as ASSIGNMENT_ROLES
from ...core.tool import Nothing, Text, Tool
from ...core.transcripts.rows import transcript_index
from ...core.transcripts.views import show_entry
from ...core.turns import planned_endings, stopping
from ...core.turns.rows import Turn, transcript_of
from ...core.turns.tables import TURNS
from ...core.turns.tool_calls import own_tool
from ..replies import Reply, plan_reply
from .attachments import files_at_hand

LISTED = 30
INSPECTED_ENTRIES = 10
INSPECTED_CHARACTERS = 500
# The system prompt says so too, but a small model heeds what it has read last.
AFTER_CREATING = (
    "Say what you started, and end your Turn. The person will not see its Report: when that comes,"
    " give them the result in full."
)
# This is read mostly in a later Turn, when the Report has come.
REPORT_IS_UNSEEN = (
    "The person will not see the Report: when that comes, give them the result in full."
)

DelegationId = Annotated[str, Meta(description="Only for work on a ticket.")]


def adopt(world: World, turn: Turn, assignment: int, delegation: Delegation | None) -> Turn:
    """Bind the Assignment to the ticket. If an outsider wrote that, the Turn loses its trust."""
    if delegation:
        if not world.need(TICKETS, delegation.ticket).trusted:
            distrust(world, turn)
        bind(world, assignment, delegation, Caller.of(turn))
    return world.need(TURNS, turn.id)


class CreateAssignmentArguments(Struct):
    title: Annotated[str, Meta(min_length=1, description="A few words.")]
    instructions: Annotated[Text, Meta(description="The goal, all it must know, what to report.")]
    reply: Reply = ""
    delegation_id: DelegationId = ""


@own_tool(CreateAssignmentArguments)
def create_assignment(world: World, turn: Turn, given: CreateAssignmentArguments) -> object:
    """Start background work, such as running a command."""
    delegation = pass_fence(world, turn, given.delegation_id)
    if not slots.has_slot(world):
        return slots.refuse_slot(world, turn)
    title, text = given.title[:200], given.instructions + files_at_hand(world, turn)
    if flow := getattr(given, "flow", None):
        id = flows.create_in(world, turn, title, flow)
        flows.start(world, adopt(world, turn, id, delegation), id, flow, text)
    else:
        role = getattr(given, "role", world.profile(turn.bot).tickets.roles[0])
        id = assignments.create(world, turn, title, role)
        assignments.request(world, id, text, adopt(world, turn, id, delegation))
    made = {"assignment_id": ids.public(ids.ASSIGNMENT, id), "next": AFTER_CREATING}
    return made | _plan_reply(world, turn, given.reply)


def _plan_reply(world: World, turn: Turn, reply: str) -> dict[str, str]:
    """Gives what the call's result must say of it."""
    planned = plan_reply(world, turn, reply)
    return planned and planned | {"next": REPORT_IS_UNSEEN}


@cache
def _with_choices(roles: tuple[str, ...], about_flows: tuple[tuple[str, str], ...]) -> Tool:
    """`create_assignment`, with an argument for each choice that the profile leaves it."""
    one_of: Any = Literal
    choices: list[Any] = [("role", one_of[roles], roles[0])] if len(roles) > 1 else []
    if about_flows:
        about = " ".join(f"{name}: {text}" for name, text in about_flows)
        names = one_of[tuple(name for name, _ in about_flows)]
        choices.append(("flow", Annotated[names, Meta(description=about)] | UnsetType, UNSET))
    return replace(
        create_assignment,
        arguments=defstruct("Create", choices, bases=(CreateAssignmentArguments,)),
    )


class AssignmentArguments(Struct):
    assignment_id: str


def visible(world: World, turn: Turn, id: str) -> Assignment:
    """Rule 28: a bot sees the Assignments of the Conversation that it is in."""
    assignment = world.get(ASSIGNMENTS, ids.parse(ids.ASSIGNMENT, id))
    if not assignment or (assignment.bot, assignment.conversation) != (turn.bot, turn.conversation):
        raise Refusal("not_found", f"this Conversation has no Assignment {id}")
    return assignment


class SendRequestArguments(AssignmentArguments):
    text: Text
    reply: Reply = ""
    delegation_id: DelegationId = ""


@own_tool(SendRequestArguments)
def send_assignment_request(world: World, turn: Turn, given: SendRequestArguments) -> object:
    """Answer an Assignment, or change or add to its task."""
    assignment = visible(world, turn, given.assignment_id)
    if assignment.stopped_by not in ("", ITS_ORCHESTRATOR):
        raise Refusal("forbidden", "a person stopped it, and only a person can start it again")
    delegation = pass_fence(world, turn, given.delegation_id, assignment.id)
    if not assignment.in_turn and not slots.has_slot(world):
        return slots.refuse_slot(world, turn)
    turn = adopt(world, turn, assignment.id, delegation)
    # A reviewer gets a fixed request, so that the bot that wants the merge cannot sway it.
    is_review = world.get(REVIEWS, assignment.id)
    text = GO_ON_REVIEWING if is_review else given.text + files_at_hand(world, turn)
    assignments.request(world, assignment.id, text, turn)
    return {
        "sent": True,
        "joins_running_turn": assignment.in_turn,
        **_plan_reply(world, turn, given.reply),
    }


class StopArguments(AssignmentArguments):
    reply: Reply = ""


@own_tool(StopArguments)
def stop_assignment(world: World, turn: Turn, given: StopArguments) -> object:
    """Stop an Assignment."""
    visible(world, turn, given.assignment_id)
    perform(world, stopping.StopAssignment(given.assignment_id, by=Caller.of(turn)))
    return {"stopped": True, **plan_reply(world, turn, given.reply)}


def _brief(world: World, assignment: Assignment) -> dict[str, object]:
    place = world.get(FLOW_PLACES, assignment.id)
    return {
        "assignment_id": ids.public(ids.ASSIGNMENT, assignment.id),
        "title": world.text(assignment.id),
        "activity": activity_of(world, assignment),
    } | ({"flow_state": place.state} if place else {})


@own_tool(Nothing)
def list_assignments(world: World, turn: Turn, given: Nothing) -> object:
    """List unfinished and recent Assignments."""
    here = turn.bot, turn.conversation
    live = [row.id for row in world.live(ASSIGNMENTS) if (row.bot, row.conversation) == here]
    recent = world.scan(assignments_index(*here), limit=LISTED, newest_first=True)
    rows = [world.need(ASSIGNMENTS, id) for id in sorted({*live, *recent})]
    return {"assignments": [_brief(world, row) for row in rows]}


@own_tool(AssignmentArguments)
def inspect_assignment(world: World, turn: Turn, given: AssignmentArguments) -> object:
    """Show an Assignment's state and last steps."""
    assignment = visible(world, turn, given.assignment_id)
    if not assignment.trusted:
        distrust(world, turn)
    web_text.inherit(world, turn, assignment.id)
    index = transcript_index(transcript_of(turn.bot, turn.conversation, assignment.id))
    seqs = world.scan(index, limit=INSPECTED_ENTRIES, newest_first=True)
    steps = []
    for entry in filter(None, (show_entry(world, seq) for seq in reversed(seqs))):
        said = " ".join([entry.text, *(f"{call.name}({call.arguments})" for call in entry.calls)])
        steps.append({"role": entry.role, "text": said.strip()[:INSPECTED_CHARACTERS]})
    return _brief(world, assignment) | {"turns": assignment.turns, "last_steps": steps}


class Report(Struct):
    status: ReportStatus
    summary: Annotated[Text, Meta(description="All that the Orchestrator will know of it.")]
    expects_reply: Annotated[bool, Meta(description="End this Turn and wait for an answer.")] = (
        False
    )
    final: Annotated[bool, Meta(description="True with your outcome: it ends your Turn.")] = False


@own_tool(Report, ASSIGNMENT_ROLES)
def report_to_orchestrator(world: World, turn: Turn, given: Report) -> object:
    """Give your Orchestrator the result. `progress` wakes no one; the others do."""
    id = assignments.report(world, turn, given.status, given.summary, given.expects_reply)
    if given.final and given.status != "progress":
        planned_endings.plan(world, turn)
    return {"report_id": ids.public(ids.SOURCE, id)}


def tools(home: Home, bot: str) -> Iterable[Tool]:
    settings = home.profiles[bot].tickets
    about_flows = tuple((name, home.flows[name].description) for name in settings.flows)
    return (
        _with_choices(settings.roles, about_flows),
        send_assignment_request,
        stop_assignment,
        list_assignments,
        inspect_assignment,
        report_to_orchestrator,
    )
