"""nanobot by its Python SDK, with its sessions in SQLite."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from loguru import logger
from nanobot import STREAM_EVENT_TEXT_DELTA, Nanobot
from nanobot.agent.tools.base import Tool

from ..peers.shape import MESSAGE
from .shape import CONVERSATIONS, MODEL, TOOL, Exchange, history, list_assignments


class Assignments(Tool):
    name = TOOL
    description = list_assignments.__doc__
    parameters = {"type": "object", "properties": {}}

    async def execute(self) -> str:
        return list_assignments()


@asynccontextmanager
async def exchanges(url: str, address: str, earlier: int) -> AsyncIterator[Exchange]:
    async def exchange(number: int) -> list[str]:
        events = bot.stream(MESSAGE, session_key=f"sdk:{number}")
        return [it.delta async for it in events if it.type == STREAM_EVENT_TEXT_DELTA]

    defaults = {
        "provider": "custom",
        "model": MODEL,
        "langfuseEnabled": False,
        # With a window, it downloads a tokenizer and counts the tokens of each prompt.
        "contextWindowTokens": 0,
    }
    settings = {
        "agents": {"defaults": defaults},
        "providers": {"custom": {"apiBase": url, "apiKey": "none"}},
        "tools": {name: {"enable": False} for name in ("web", "exec", "file", "cliApps", "my")},
    }
    path = Path(address).with_name("config.json")
    path.write_text(json.dumps(settings))
    logger.disable("nanobot")
    async with Nanobot.from_config(path, workspace=path.with_name("workspace")) as bot:
        # This is where a plug-in's tool goes, but a plug-in must be an installed package.
        bot._loop.tools.register(Assignments())
        for number in range(CONVERSATIONS):
            await bot.sessions.ingest(f"sdk:{number}", history(earlier))
        yield exchange
