"""What every system is asked to do. The peers import this, so it needs no library."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import cycle, islice

from ..measure import MeasureError
from ..peers.shape import MESSAGE

CONVERSATIONS = 32
HISTORY_MESSAGES = 100
# The message, the call, its result and the reply.
EXCHANGE_MESSAGES = 4
CHUNKS_PER_SECOND = 100

MODEL = "instant"
PERSONA = "You keep the build green."
TOOL, TOOL_RESULT = "list_assignments", '{"assignments": []}'
_WORDS = "the build failed when one test timed out on a slow disk and it will pass if run again"
CHUNKS = ["Today", *(f" {word}" for word in islice(cycle(_WORDS.split()), 299))]
REPLY = "".join(CHUNKS)

Exchange = Callable[[int], Awaitable[list[str]]]
"""Sends MESSAGE in the Conversation of that number, and returns the pieces that were streamed."""


def list_assignments() -> str:
    """List the background work of this conversation."""
    return TOOL_RESULT


def history(exchanges: int) -> list[dict]:
    """Earlier exchanges, as Chat Completions messages."""
    messages: list[dict] = []
    for number in range(exchanges):
        function = {"name": TOOL, "arguments": "{}"}
        call = {"id": f"call_early{number}", "type": "function", "function": function}
        messages += [
            {"role": "user", "content": MESSAGE},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": TOOL_RESULT},
            {"role": "assistant", "content": REPLY},
        ]
    return messages


async def converse(
    exchange: Exchange, rounds: int, spread_seconds: float = 0, conversations: int = CONVERSATIONS
) -> float:
    """Makes `rounds` exchanges in each Conversation, and returns the mean pieces in a reply.

    The Conversations begin one after another over `spread_seconds`.
    """

    async def one(number: int) -> int:
        await asyncio.sleep(spread_seconds * number / conversations)
        count = 0
        for _ in range(rounds):
            pieces = await exchange(number)
            if (text := "".join(pieces)) != REPLY:
                raise MeasureError(f"the caller was not streamed the whole reply, but {text!r}")
            count += len(pieces)
        return count

    return sum(await asyncio.gather(*map(one, range(conversations)))) / (conversations * rounds)
