"""The least loop that makes an exchange, for the clients that have no framework."""

from collections.abc import Awaitable, Callable

from ..peers.shape import MESSAGE
from .shape import CONVERSATIONS, MODEL, PERSONA, TOOL, Exchange, history, list_assignments

_FUNCTION = {
    "name": TOOL,
    "description": list_assignments.__doc__,
    "parameters": {"type": "object", "properties": {}},
}
FIELDS = {
    "model": MODEL,
    "tools": [{"type": "function", "function": _FUNCTION}],
    "stream": True,
    "stream_options": {"include_usage": True},
}

Step = Callable[[list[dict]], Awaitable[tuple[list[str], str]]]
"""Calls the model, and returns the pieces of its text and the id of its tool call."""


def bare_exchange(step: Step, earlier: int) -> Exchange:
    system = {"role": "system", "content": PERSONA}
    histories = [[system, *history(earlier)] for _ in range(CONVERSATIONS)]

    async def exchange(number: int) -> list[str]:
        messages = histories[number]
        messages.append({"role": "user", "content": MESSAGE})
        _, call_id = await step(messages)
        call = {"id": call_id, "type": "function", "function": {"name": TOOL, "arguments": "{}"}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": list_assignments()})
        pieces, _ = await step(messages)
        messages.append({"role": "assistant", "content": "".join(pieces)})
        return pieces

    return exchange
