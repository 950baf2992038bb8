"""The `openai` client and nothing else: the history is a list, and nothing is stored."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from openai import AsyncOpenAI, DefaultAioHttpClient

from .bare import FIELDS, bare_exchange
from .shape import Exchange


@asynccontextmanager
async def exchanges(url: str, address: str, earlier: int) -> AsyncIterator[Exchange]:
    async def step(messages: list[dict]) -> tuple[list[str], str]:
        pieces, call_id = [], ""
        async for chunk in await client.chat.completions.create(messages=messages, **FIELDS):
            for choice in chunk.choices:
                if choice.delta.content:
                    pieces.append(choice.delta.content)
                for call in choice.delta.tool_calls or ():
                    call_id = call_id or call.id
        return pieces, call_id

    async with AsyncOpenAI(
        base_url=url, api_key="none", http_client=DefaultAioHttpClient()
    ) as client:
        yield bare_exchange(step, earlier)
