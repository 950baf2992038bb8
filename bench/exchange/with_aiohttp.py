"""The floor: aiohttp and msgspec read the stream, with no SDK, and nothing is stored."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from msgspec import json

from .bare import FIELDS, bare_exchange
from .shape import Exchange


@asynccontextmanager
async def exchanges(url: str, address: str, earlier: int) -> AsyncIterator[Exchange]:
    async def step(messages: list[dict]) -> tuple[list[str], str]:
        pieces, call_id, unread = [], "", b""
        body = json.encode(FIELDS | {"messages": messages})
        async with session.post(f"{url}/chat/completions", data=body) as response:
            async for data in response.content.iter_any():
                *events, unread = (unread + data).split(b"\n\n")
                for event in events:
                    if event == b"data: [DONE]":
                        continue
                    for choice in json.decode(event[6:])["choices"]:
                        if text := choice["delta"].get("content"):
                            pieces.append(text)
                        for call in choice["delta"].get("tool_calls", ()):
                            call_id = call_id or call["id"]
        return pieces, call_id

    async with aiohttp.ClientSession(headers={"Content-Type": "application/json"}) as session:
        yield bare_exchange(step, earlier)
