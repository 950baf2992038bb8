"""The MCP servers of every bot, and their tools as a model sees them."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from typing import Any

from ...core.approvals.web_text import service
from ...core.errors import Mistake, Refusal
from ...core.settings.home import Home
from ...core.tool import EVERY_ROLE, ORCHESTRATOR, WRITERS, Tool
from ..base import OutsideTool, Workplace
from .arguments import fitted
from .listing import Listed
from .server import OnHealth, Server, connect, trouble

_MAX_NAME_CHARS = 64


class McpServers:
    """All bots' MCP servers.

    `on_change` is called on the loop when tools or readiness may have changed.
    """

    def __init__(
        self, on_change: Callable[[], None], on_health: OnHealth = lambda *_: None
    ) -> None:
        self._on_change = on_change
        self._on_health = on_health
        self._configured = False
        self._servers: dict[tuple[str, str], Server] = {}
        self._retiring: dict[asyncio.Task[None], Server] = {}

    def configure(self, home: Home) -> None:
        """Call before the Inbox is given `home`. Waits for no server."""
        old, servers = self._servers, {}
        for bot, profile in home.profiles.items():
            for name in profile.mcp:
                server = old.get((bot, name))
                if server and server.runs_as(profile):
                    server.refresh()
                else:
                    server = Server(home, bot, name, self._on_change, self._on_health)
                servers[bot, name] = server
        self._servers, self._configured = servers, True
        for key, server in old.items():
            if servers.get(key) is not server:
                retiring = asyncio.create_task(server.close_when_idle())
                self._retiring[retiring] = server
                retiring.add_done_callback(self._retiring.pop)
        if servers != old:
            self._on_change()

    def report_health(self) -> None:
        """Repeats what is known of each server, for a listener that was not ready before."""
        for (bot, name), server in self._servers.items():
            if server.is_down is not None:
                self._on_health(bot, name, server.is_down)

    def ready(self, home: Home, bot: str) -> bool:
        if not self._configured:
            return not home.profiles[bot].mcp
        return all(server.ready for server in self._of(home, bot).values())

    def tools(self, home: Home, bot: str) -> list[Tool]:
        return [
            self._tool(name, listed)
            for name, server in self._of(home, bot).items()
            for listed in server.listing or ()
        ]

    async def close(self) -> None:
        servers = [*self._servers.values(), *self._retiring.values()]
        self._servers = {}
        await asyncio.gather(*(server.close() for server in servers), *self._retiring)

    def _of(self, home: Home, bot: str) -> dict[str, Server]:
        servers, names = self._servers, sorted(home.profiles[bot].mcp)
        return {name: servers[bot, name] for name in names if (bot, name) in servers}

    def _tool(self, name: str, listed: Listed) -> Tool:
        async def run(place: Workplace, arguments: dict[str, Any]) -> object:
            server = self._servers.get((place.bot, name))
            if not server:
                raise Refusal("not_found", f"the MCP server {name} is no longer in the profile")
            return await server.call(listed.name, fitted(arguments, listed.schema))

        def needs(reader: object, turn: object, arguments: dict[str, Any]) -> tuple[()]:
            """Refuse arguments of the wrong type before a person is asked about them."""
            fitted(arguments, listed.schema)
            return ()

        return OutsideTool(
            name=tool_name(name, listed.name),
            description=listed.description,
            arguments=dict,
            schema=listed.schema,
            roles=EVERY_ROLE if listed.read_only else ORCHESTRATOR | WRITERS,
            needs=needs,
            web_host=lambda _: service("mcp", name),
            run=run,
        )


def tool_name(server: str, tool: str) -> str:
    """A name that providers accept. One that had to change ends in a digest, to stay distinct."""
    name = f"{server}__{tool}"
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_MAX_NAME_CHARS]
    if valid == name:
        return name
    ending = "_" + hashlib.sha256(name.encode()).hexdigest()[:8]
    return valid[: _MAX_NAME_CHARS - len(ending)] + ending


async def probe(home: Home, bot: str, name: str) -> str | None:
    """Starts the server, lists its tools and stops it. Returns what to fix, if anything."""
    connection = await connect(home, bot, name)
    try:
        await connection.listing()
    except Mistake as mistake:
        return trouble(home, bot, name, mistake)
    finally:
        await connection.close()
    return None
