"""What an agent did or said, as the answer of a step."""

import re

from msgspec import json

from ..flows.rows import FLOW_PLACES
from ..flows.rules import flow_at
from ..kernel.reader import Reader
from ..prompt import Answer, Call
from ..settings.home import Home
from . import tools
from .tools import Action, FinishedAction

STATUSES = "completed", "blocked", "failed"
NOTE_CHARACTERS = 10_000
_OUTCOME = re.compile(r"^\W*OUTCOME:[\s*`]*([\w.-]*\w)\W*\Z", re.MULTILINE | re.IGNORECASE)


def _calling(text: str, id: str, name: str, arguments: object) -> Answer:
    return Answer(text, (Call(id, name, json.encode(arguments, order="sorted").decode()),))


def asking(text: str, id: str, action: Action) -> Answer:
    return _calling(text, id, tools.BY_KIND.get(action.kind, tools.OTHER).name, action)


def having_done(text: str, id: str, action: FinishedAction) -> Answer:
    return _calling(text, id, tools.agent_step.name, action)


def transitions_of(reader: Reader, home: Home, assignment: int) -> list[str]:
    """List the transitions that the Assignment may take from its Flow's state."""
    place = reader.get(FLOW_PLACES, assignment)
    if not place or not (flow := flow_at(home, place)):
        return []
    ways = flow.states[place.state].ways_out
    return [name for name, way in ways.items() if not way.is_taken_by_host]


def closing(text: str, id: str, stop_reason: str, transitions: list[str]) -> Answer:
    """The agent's last words become a Report or a move in its Flow, as their last line says."""
    text, outcome = text.strip(), ""
    if named := _OUTCOME.search(text):
        text, outcome = text[: named.start()].strip(), named[1]
    if stop_reason != "end_turn":
        text, outcome = f"The agent stopped early ({stop_reason}). {text}".strip(), "failed"
    status = outcome.lower() or "completed"
    if outcome in transitions or status not in STATUSES:
        transition = outcome
    elif status == "completed" and transitions:
        # Work in a Flow is done only at the Flow's end. An empty name is refused with the choices.
        transition = transitions[0] if len(transitions) == 1 else ""
    else:
        summary = text or "The agent ended with no words."
        report = {"status": status, "summary": summary, "final": True}
        return _calling("", id, "report_to_orchestrator", report)
    return _calling("", id, "move_flow", {"transition": transition, "note": text[:NOTE_CHARACTERS]})
