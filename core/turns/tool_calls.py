"""Rules 17, 20 and 29: a step's tool calls, one after another. Each always gets a result."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import json

from ..approvals import rules as approvals
from ..approvals import web_text
from ..approvals.needs import Need
from ..approvals.permissions import unmet_needs
from ..approvals.rows import APPROVALS
from ..assignments.rows import ASSIGNMENTS
from ..errors import Refusal
from ..kernel.vocabulary import Role
from ..kernel.world import World
from ..prompt import Call
from ..sources.files import store_files
from ..tool import ORCHESTRATOR, Tool
from ..transcripts.facts import ToolFinished, ToolStarted
from ..transcripts.transcript import answer_in
from . import tool_results
from .effects import RunTool
from .rows import Turn
from .tables import TURNS
from .tool_arguments import parse_arguments

OUTCOME_UNKNOWN = (
    "outcome unknown: the call was interrupted after it had started, so it may or may not have"
    " taken effect. Find out which before you repeat it."
)

Act = Callable[[World, Turn, Any], object]


@dataclass(frozen=True, kw_only=True)
class HostTool(Tool):
    """A tool on the Host's own state. Its effect and its result are one commit (rule 20)."""

    act: Act


def own_tool(
    arguments: type[Any], roles: frozenset[Role] = ORCHESTRATOR, exempt: bool = True
) -> Callable[[Act], HostTool]:
    """Declare a HostTool that is allowed by default, named and described by its function."""
    return lambda act: HostTool(
        name=act.__name__,
        description=" ".join((act.__doc__ or "").split()),
        arguments=arguments,
        roles=roles,
        default="allow",
        exempt=exempt,
        act=act,
    )


def open_call(world: World, turn: Turn) -> tuple[Call, Tool]:
    """The Turn's next call and its tool. A Refusal says why there is nothing to run."""
    calls = answer_in(world.record(turn.answer)).calls
    if not calls:
        raise Refusal("conflict", "the call was forgotten before it ran")
    call, tools = calls[turn.calls_done], world.setup.kit(turn.bot, turn.role).tools
    if call.name not in tools:
        advice = "" if turn.assignment else " For other work, delegate with create_assignment."
        message = f"{call.name[:80]!r} does not exist or is denied. You have: {', '.join(tools)}."
        raise Refusal("not_found", message + advice)
    return call, tools[call.name]


def take_next(world: World, turn: Turn) -> None:
    """Run the next call, or start it, or ask for it, or refuse it."""
    tool = None
    try:
        call, tool = open_call(world, turn)
        if turn.call_started and not tool.safe_to_repeat:
            raise Refusal("unavailable", OUTCOME_UNKNOWN)
        given, arguments = parse_arguments(call, tool)
        if not _may_run(world, turn, tool, given, arguments):
            return
    except Refusal as refusal:
        unknown = turn.call_started
        finish(world, turn, tool, {"error": OUTCOME_UNKNOWN if unknown else str(refusal)})
        return
    if isinstance(tool, HostTool):
        finish(world, turn, tool, attempt(world, lambda: tool.act(world, turn, arguments)))
        return
    if not turn.call_started:
        world.emit(ToolStarted(turn.id, tool.name, turn.answer, turn.calls_done, turn.approval))
    if tool.web_host:
        web_text.note(world, turn, tool.web_host(arguments))
    own = world.need(ASSIGNMENTS, turn.assignment).workspace if turn.assignment else ""
    home = world.setup.home
    # An Assignment's own workspace is recorded relative to the home, which may move.
    workspace = str(home.path / own) if own else home.profiles[turn.bot].workspace
    world.do(RunTool(turn, world.start_flight(turn), home, tool, arguments, workspace))


def _may_run(
    world: World, turn: Turn, tool: Tool, given: dict[str, Any], arguments: object
) -> bool:
    """False if the Turn now waits for a person."""
    if turn.approval:
        approval = world.need(APPROVALS, turn.approval)
        if approval.state == "pending":
            approvals.wait(world, turn)
        elif approval.state != "allowed":
            raise Refusal("forbidden", approvals.why_not_allowed(world, approval))
        elif world.record(approval.id).lost:
            raise Refusal("conflict", "its approval was damaged on disk; call it again")
        return approval.state == "allowed"
    unmet = unmet_needs(world, turn, tool, given, arguments)
    if not unmet:
        return True
    if not turn.assignment:
        why = (
            "with these arguments"
            if turn.trusted
            else "this Turn follows from an outsider's text, so"
        )
        advice = "Delegate the work with create_assignment."
        raise Refusal("forbidden", f"{why} {tool.name} needs a person's approval. {advice}")
    question = _question(turn.calls_done, tool, given, unmet)
    approvals.ask(world, turn, [question, *_later_questions(world, turn)])
    return False


def _question(
    call: int, tool: Tool, given: dict[str, Any], unmet: list[Need]
) -> approvals.Question:
    return approvals.Question(call, tool.name, given, [] if tool.always_asks else unmet)


def _later_questions(world: World, turn: Turn) -> Iterator[approvals.Question]:
    """The step's later calls that need approval, and are not yet asked for."""
    tools, asked = world.setup.kit(turn.bot, turn.role).tools, dict(turn.approvals_ahead)
    for index, call in enumerate(answer_in(world.record(turn.answer)).calls):
        if index <= turn.calls_done or index in asked or call.name not in tools:
            continue
        tool = tools[call.name]
        # A call that is refused gets its error when it is reached.
        with suppress(Refusal):
            given, arguments = parse_arguments(call, tool)
            if unmet := unmet_needs(world, turn, tool, given, arguments):
                yield _question(index, tool, given, unmet)


def attempt(world: World, act: Callable[[], object]) -> object:
    """The result of a change that a tool makes; if it is refused, nothing of it stays."""
    mark = world.mark()
    try:
        return act()
    except Refusal as refusal:
        world.roll_back(mark)
        return tool_results.failure(refusal)


def finish(world: World, turn: Turn, tool: Tool | None, result: object) -> None:
    if not world.need(TURNS, turn.id).is_live:
        return
    approvals.cancel(world, turn)
    files: tuple[int, ...] = ()
    if isinstance(result, tool_results.WithImages):
        files, result = store_files(world, result.images, turn.id), result.result
    encoded = json.encode(result)
    if len(encoded) > tool_results.ALWAYS_FITS_BYTES and turn.bot in world.setup.home.profiles:
        most = tool_results.limit_bytes(world.setup.home, turn.bot, turn.role, result)
        if len(encoded) > most:
            note = f"the result has {len(encoded):,} bytes; ask for less at a time"
            encoded = json.encode(tool_results.cut(encoded.decode(), most, note))
    name = tool.name if tool else ""
    world.emit(ToolFinished(turn.id, name, turn.answer, turn.calls_done, files), encoded.decode())


def abandon(world: World, turn: Turn, why: str) -> None:
    """Give each open call a result, so that the transcript stays well formed."""
    while turn.calls_done < turn.calls:
        error = OUTCOME_UNKNOWN if turn.call_started else f"not run: {why}"
        finish(world, turn, None, {"error": error})
        turn = world.need(TURNS, turn.id)
