"""One connection to an MCP server, through the SDK. Slow to import."""

import asyncio
import json
import logging
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

import anyio
import mcp_types as types
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from ... import __version__
from ...core.errors import Mistake, Refusal
from ...core.kernel.backoff import backoff_seconds
from ...core.settings.home import Home
from ...core.sources.files import MAX_FILES, File
from ...core.turns.tool_results import WithImages
from .listing import Listed, Listing
from .transport import McpTransport

_MAX_PAGES = 100
_PING_SECONDS = 1
# A server that changes its tools all the time is listed no more often than this.
_RELIST_SECONDS = 1
_LONGEST_RELIST_SECONDS = 300
# These errors mean that the server refused the request. After any other, the tool may have run.
_REFUSED_CODES = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS)


def _silence_libraries() -> None:
    """Stop the SDK from logging URLs and output, which hold secrets. Its failures still raise."""
    for name in ("mcp", "client", "httpx2"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class Connection:
    """The SDK must be entered and left in one task, so each connection has a task that holds it."""

    def __init__(self, home: Home, bot: str, name: str) -> None:
        _silence_libraries()
        self._entry = home.profiles[bot].mcp[name]
        self._transport = McpTransport(home, bot, name)
        self._sign_in = f"wakeful mcp login {name} {bot}"
        # This is given the new list whenever the server says that its tools have changed.
        self.on_listing: Callable[[Listing], Awaitable[None]] | None = None
        self._changed = asyncio.Event()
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
                async with (
                    Client(
                        transport,
                        client_info=us,
                        cache=None,
                        validate_tool_results=False,
                        middleware=[_mend_listing],
                        message_handler=self._take_message,
                    ) as client,
                    anyio.create_task_group() as tasks,
                ):
                    self._client.set_result(client)
                    tasks.start_soon(self._subscribe, client)
                    await self._follow_changes()
        except Exception as error:
            self._cause = self._why(error)

    async def _take_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed.set()

    async def _subscribe(self, client: Client) -> None:
        """In the newer versions of the protocol, a server tells of changes only if asked."""
        tools = client.server_capabilities.tools
        if not (client.session.discover_result and tools and tools.list_changed):
            return
        for tries in count(1):
            # A server that is down is found, and reported, at the next call.
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    if tries > 1:
                        self._changed.set()
                    async for _ in changes:
                        self._changed.set()
            await anyio.sleep(backoff_seconds(tries, _RELIST_SECONDS, _LONGEST_RELIST_SECONDS))

    async def _follow_changes(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            if self.on_listing:
                # If the listing fails, the last list stays.
                with suppress(Mistake):
                    await self.on_listing(await self.listing())
            await anyio.sleep(_RELIST_SECONDS)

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
        schema = json.dumps({"type": "object", "properties": {}} | tool.input_schema)
        return Listed(
            name=tool.name,
            description=self._transport.hidden(tool.description or tool.title or tool.name),
            schema=json.loads(self._transport.hidden(schema)),
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )

    async def call(self, tool: str, arguments: dict[str, Any]) -> object:
        """Sends the call once, and never again."""
        try:
            with anyio.fail_after(self._entry.timeout_seconds):
                result = await self._client.result().call_tool(tool, arguments)
        except TimeoutError:
            cause = f"no answer in {self._entry.timeout_seconds:g} seconds"
        except Exception as error:
            cause = self._why(error)
            if isinstance(error, AuthorizationRequiredError):
                raise Refusal("unavailable", f"the call did not run: {cause}") from None
            if isinstance(error, MCPError) and error.code in _REFUSED_CODES:
                raise Refusal("invalid", cause) from None
            if isinstance(error, ConnectionClosedError) and self._entry.sandbox != "none":
                # Its last output names the limit that it passed, if it passed one.
                cause += self._transport.evidence()
        else:
            images: list[File] = []
            text = self._transport.hidden(_text(result, None if result.is_error else images))
            text += self._transport.refusals()
            if result.is_error:
                raise Refusal("invalid", text or "the tool failed and gave no reason")
            return WithImages({"text": text}, tuple(images)) if images else {"text": text}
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
        if isinstance(error, AuthorizationRequiredError):
            return f"it needs a sign-in; the owner can run `{self._sign_in}`, or set `token_env`"
        return self._transport.hidden(str(error))[:2000] or type(error).__name__


async def _mend_listing(message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    """The SDK refuses a whole list over one tool's schema, such as `{}`, so mend each first."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    named = (it for it in result["tools"] if isinstance(it, dict) and it.get("name"))
    return result | {"tools": list(map(_mended, named))}


def _mended(tool: dict[str, Any]) -> dict[str, Any]:
    given = tool.get("inputSchema")
    schema = (given if isinstance(given, dict) else {}) | {"type": "object"}
    known = schema.get("properties")
    known = known if isinstance(known, dict) else {}
    # Providers refuse an object schema that has no `properties`.
    schema["properties"] = {name: it if isinstance(it, dict) else {} for name, it in known.items()}
    if not isinstance(schema.get("required"), list):
        schema.pop("required", None)
    # Results are not checked, so their schema is not needed.
    kept = {key: it for key, it in tool.items() if it is not None and key != "outputSchema"}
    return kept | {"inputSchema": schema}


def _text(result: types.CallToolResult, images: list[File] | None) -> str:
    """The result's words. The images that a model can be shown are added to `images`."""
    text = "\n".join(_take_image(block, images) or _block_text(block) for block in result.content)
    # Most servers send structured content as text too, and the model needs it only once.
    structured = result.structured_content
    is_wrapper = isinstance(structured, dict) and list(structured) == ["result"]
    if structured is None or (text and is_wrapper):
        return text
    with suppress(ValueError, RecursionError):
        if json.loads(text) == structured:
            return text
    return f"{text}\n{json.dumps(structured, ensure_ascii=False)}".lstrip()


def _take_image(block: types.ContentBlock, images: list[File] | None) -> str | None:
    match block:
        case types.ImageContent(data=data, mime_type=media_type):
            pass
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            data, media_type = resource.blob, resource.mime_type or ""
        case _:
            return None
    if images is not None and len(images) < MAX_FILES:
        with suppress(ValueError):
            image = File(f"image {len(images) + 1}", media_type, b64decode(data))
            if image.is_image:
                images.append(image)
                return f"[{image.name}]"
    return None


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
