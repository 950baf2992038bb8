"""Rules 10 and 14: a step whose calls ask for it ends its Turn with no further model call."""

from itertools import islice

from msgspec import Raw, json

from ..kernel.world import World
from ..transcripts.facts import ToolFinished
from ..transcripts.rows import transcript_index
from .facts import EndingPlanned
from .rows import Turn
from .tool_calls import HostTool

# A result has this field when its call worked, but did less than the model may have said.
CAVEAT = "caveat"
# A result that was cut may have had either of the others.
_HOLDING_BACK = frozenset({"error", CAVEAT, "cut"})


def plan(world: World, turn: Turn, reply: str = "") -> None:
    world.emit(EndingPlanned(turn.id), reply)


def is_due(world: World, turn: Turn) -> bool:
    """Whether the step planned an ending, and is done with nothing that the model must see.

    The model wrote its last words before it had any result. An error or a caveat could make them
    false, and so could whatever a tool outside the Host found.
    """
    if not turn.planned_endings or turn.calls_done < turn.calls:
        return False
    tools = world.setup.kit(turn.bot, turn.role).tools
    entries = map(world.record, world.walk(transcript_index(turn.transcript), turn.answer))
    for record in islice(entries, turn.calls):
        fact = record.fact
        if record.erased or not isinstance(fact, ToolFinished):
            return False
        tool = tools.get(fact.tool)
        if not (tool and (isinstance(tool, HostTool) or tool.only_confirms)):
            return False
        if json.decode(record.text, type=dict[str, Raw]).keys() & _HOLDING_BACK:
            return False
    return not any(world.record(seq).erased for seq in turn.planned_endings)


def reply_of(world: World, turn: Turn) -> str:
    return "\n\n".join(dict.fromkeys(map(world.text, turn.planned_endings)))
