"""One connection to an MCP server, through the SDK. Slow to import."""

import asyncio
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from ... import __version__
from ...core.errors import Mistake, Refusal
from ...core.settings.tools import McpServer
from .listing import Listed, Listing
from .transport import McpTransport

_MAX_PAGES = 100
_PING_SECONDS = 1
# These errors mean that the server refused the request. After any other, the tool may have run.
_REFUSED_CODES = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS)


def _silence_libraries() -> None:
    """They log URLs and a server's output, secrets and all. Failures reach us as exceptions."""
    for name in ("mcp", "client", "httpx2"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class Connection:
    """The SDK must be entered and left in one task, so each connection has a task that holds it."""

    def __init__(self, entry: McpServer, folder: Path) -> None:
        _silence_libraries()
        self._entry = entry
        self._transport = McpTransport(entry, folder)
        self._scope = anyio.CancelScope()
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._cause = "the connection closed"
        self._answers_pings = True
        self._holder = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        us = types.Implementation(name="wakeful", version=__version__)
        try:
            with self._scope:
                transport = self._transport.transport()
                # A result that misses its own schema still tells the model what happened.
                async with Client(
                    transport, client_info=us, cache=None, validate_tool_results=False
                ) as client:
                    self._client.set_result(client)
                    await anyio.sleep_forever()
        except Exception as error:
            self._cause = self._why(error)

    async def close(self) -> None:
        self._scope.cancel()
        await asyncio.shield(self._holder)

    async def check(self) -> None:
        """Raises Mistake unless the server answers. One that fails a ping is asked for its list."""
        self._answers_pings = self._answers_pings and await self._ping()
        if not self._answers_pings:
            await self.listing()

    async def _ping(self) -> bool:
        if self._holder.done() or not self._client.done():
            return False
        client = self._client.result()
        try:
            with anyio.fail_after(_PING_SECONDS):
                # These versions of the protocol have no ping.
                if client.session.discover_result:
                    await client.session.send_discover(client.protocol_version)
                else:
                    await client.session.send_ping()
        # The listing that follows reports the cause.
        except Exception:
            return False
        return True

    async def listing(self) -> Listing:
        """Waits for the server to start and lists its tools, or raises Mistake."""
        try:
            with anyio.fail_after(self._entry.start_seconds):
                either: list[asyncio.Future[Any]] = [self._client, self._holder]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if not self._holder.done():
                    return await self._all_pages(self._client.result())
            cause = self._cause
        except TimeoutError:
            cause = f"no answer in {self._entry.start_seconds:g} seconds (`start_seconds`)"
        except Exception as error:
            cause = self._why(error)
        raise Mistake(cause + self._transport.evidence())

    async def _all_pages(self, client: Client) -> Listing:
        if client.server_capabilities.tools is None:
            return ()
        listed: dict[str, Listed] = {}
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            listed |= {tool.name: self._listed(tool) for tool in page.tools}
            if not (cursor := page.next_cursor):
                return tuple(listed[name] for name in sorted(listed))
        raise Mistake(f"its list of tools has over {_MAX_PAGES} pages")

    def _listed(self, tool: types.Tool) -> Listed:
        # Providers refuse an object schema that has no `properties`.
        schema = json.dumps({"type": "object", "properties": {}} | tool.input_schema)
        return Listed(
            name=tool.name,
            description=self._transport.hidden(tool.description or tool.title or tool.name),
            schema=json.loads(self._transport.hidden(schema)),
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """Sends the call once, and never again."""
        try:
            with anyio.fail_after(self._entry.timeout_seconds):
                result = await self._client.result().call_tool(tool, arguments)
        except TimeoutError:
            cause = f"no answer in {self._entry.timeout_seconds:g} seconds"
        except Exception as error:
            cause = self._why(error)
            if isinstance(error, MCPError) and error.code in _REFUSED_CODES:
                raise Refusal("invalid", cause) from None
        else:
            text = self._transport.hidden(_text(result))
            if result.is_error:
                raise Refusal("invalid", text or "the tool failed and gave no reason")
            return text
        raise Refusal(
            "unavailable",
            f"outcome unknown: {cause}. The call may have run; check before you repeat it.",
        )

    def _why(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError):
            if error.__cause__ is None:
                return "the server stopped"
            error = error.__cause__
        return self._transport.hidden(str(error))[:2000] or type(error).__name__


def _text(result: types.CallToolResult) -> str:
    """Most servers send structured content as text too; the model needs it only once."""
    text = "\n".join(_block_text(block) for block in result.content)
    structured = result.structured_content
    is_wrapper = isinstance(structured, dict) and list(structured) == ["result"]
    if structured is None or (text and is_wrapper):
        return text
    with suppress(ValueError, RecursionError):
        if json.loads(text) == structured:
            return text
    return f"{text}\n{json.dumps(structured, ensure_ascii=False)}".lstrip()


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource():
            return f"[{block.resource.uri} is not text and is left out]"
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
        case _:
            return f"[{block.mime_type} content is left out]"
