"""What an agent does, as tool calls, so that the rules for calls and approvals hold for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec import Struct, json

from ..approvals.needs import Need
from ..kernel.reader import Reader
from ..kernel.world import World
from ..tool import WRITERS, Tool
from ..transcripts.facts import ToolFinished
from ..transcripts.rows import transcript_index
from ..transcripts.transcript import answer_in
from ..turns.rows import Turn
from ..turns.tool_calls import own_tool

# The result of a call that was allowed when the process that had asked for it was gone.
NOT_DELIVERED = {
    "not_run": "It was allowed, but you were restarted before you heard so."
    " Make exactly the same call again, and it will run."
}
# An allowed call that has not run stays allowed for this many records of its Turn.
KEPT_RECORDS = 50


class Action(Struct, frozen=True):
    """A tool call of the agent's, as the agent describes it."""

    title: str
    kind: str
    input: dict[str, Any]


class FinishedAction(Action, frozen=True):
    status: str
    output: str


@dataclass(frozen=True, kw_only=True)
class PermissionTool(Tool):
    """Running it tells the agent to go ahead, and its result is what the agent then reports."""


def _kept_approval(name: str, reader: Reader, turn: Turn, action: Action) -> Iterator[Need]:
    """A person is not asked twice for a call that they allowed and that has not run."""
    index, wanted = transcript_index(turn.transcript), json.encode(action, order="sorted").decode()
    for record in map(reader.record, reader.scan(index, limit=KEPT_RECORDS, newest_first=True)):
        fact = record.fact
        if isinstance(fact, ToolFinished) and (fact.turn, fact.tool) == (turn.id, name):
            calls = answer_in(reader.record(fact.answer)).calls
            if calls and calls[fact.call].arguments == wanted:
                if record.text == json.encode(NOT_DELIVERED).decode():
                    yield Need("arguments", wanted, "exempt")
                return


def _permission(name: str, to: str) -> PermissionTool:
    return PermissionTool(
        name=name,
        description=f"The agent asks to {to}.",
        arguments=Action,
        roles=WRITERS,
        needs=partial(_kept_approval, name),
    )


READ = _permission("agent_read", "read or search files")
EDIT = _permission("agent_edit", "change, move or delete files")
EXECUTE = _permission("agent_execute", "run a command")
OTHER = _permission("agent_other", "do something else")
# By the protocol's kinds of tool call. Any other kind is OTHER.
BY_KIND = {
    "read": READ,
    "search": READ,
    "edit": EDIT,
    "move": EDIT,
    "delete": EDIT,
    "execute": EXECUTE,
}


@own_tool(FinishedAction, WRITERS)
def agent_step(world: World, turn: Turn, given: FinishedAction) -> object:
    """A call that the agent has already made."""
    return {"status": given.status}


TOOLS = READ, EDIT, EXECUTE, OTHER, agent_step
# The Host calls one of these for the agent when it has finished answering.
CLOSING_TOOLS = "move_flow", "report_to_orchestrator"
