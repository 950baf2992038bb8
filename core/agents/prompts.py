"""What an agent is told. It keeps its own history, so it gets only what that lacks."""

from collections.abc import Iterator, Sequence

from msgspec import Raw, json

from ..prompt import Answer, Call, Input, Result
from ..transcripts.transcript import Item
from .tools import CLOSING_TOOLS

INTERRUPTED = (
    "You were interrupted, and have been started again. Above is all that is on record since your"
    " last finished answer. The outcome of anything else that you had begun is unknown: it may or"
    " may not have taken effect. Find out which before you repeat it, and then go on."
)
NEW_SESSION = (
    "Your earlier session is gone. Above is all that is on record of your work. The outcome of"
    " anything else that you had begun is unknown, so look at the files before you go on."
)
GO_ON = "Go on with your work."
QUOTED_CHARACTERS = 500
RECALLED_STEPS = 40


def last_closing(items: Sequence[Item]) -> int:
    """The record of the agent's last finished answer, or 0."""
    for item in reversed(items):
        if isinstance(item.entry, Answer) and any(
            call.name in CLOSING_TOOLS for call in item.entry.calls
        ):
            return item.record.seq
    return 0


def news(items: Sequence[Item], after: int, *, recalls_steps: bool = False) -> str:
    """The requests since that record, and what the Host answered to the agent's calls."""
    return "\n\n".join(_paragraphs(items, after, recalls_steps))


def _paragraphs(items: Sequence[Item], after: int, recalls_steps: bool) -> Iterator[str]:
    call: Call | None = None
    for place, item in enumerate(items):
        entry = item.entry
        if isinstance(entry, Answer):
            call = entry.calls[0] if entry.calls else None
        elif item.record.seq <= after:
            continue
        elif isinstance(entry, Input):
            yield entry.text
        elif call and call.name in CLOSING_TOOLS:
            if call.name == "move_flow" or _has(entry, "error"):
                yield f"The Host's answer to your OUTCOME: {entry.text}"
        elif call and (
            _has(entry, "error", "not_run")
            or (recalls_steps and len(items) - place <= 2 * RECALLED_STEPS)
        ):
            yield f"Your call {_cut(call.arguments)}\nIts result: {_cut(entry.text)}"


def _has(result: Result, *keys: str) -> bool:
    return not json.decode(result.text, type=dict[str, Raw]).keys().isdisjoint(keys)


def _cut(text: str) -> str:
    return text[:QUOTED_CHARACTERS] + " […]" * (len(text) > QUOTED_CHARACTERS)
