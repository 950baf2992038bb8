"""The stdio transport to an MCP server that runs in a sandbox."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio
from mcp.client._transport import TransportStreams
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from ..sandbox.runner import Started


@asynccontextmanager
async def streams_to(
    program: Started, on_errors: Callable[[bytes], None]
) -> AsyncIterator[TransportStreams]:
    """One JSON message a line, each way. `on_errors` gets a dead server's standard error."""
    to_client, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
    sent, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with to_client, suppress(anyio.BrokenResourceError):
            with suppress(ConnectionError):
                while line := await program.reader.readline():
                    # Servers print other things too, such as a banner.
                    with suppress(ValueError):
                        text = line.decode(errors="replace")
                        message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                        await to_client.send(SessionMessage(message))
            on_errors((await asyncio.shield(program.ended)).output.encode())

    async def write() -> None:
        async for it in from_client:
            line = it.message.model_dump_json(by_alias=True, exclude_unset=True)
            # The reader reports the server's end. Uvloop raises RuntimeError once it has closed.
            with suppress(ConnectionError, RuntimeError):
                program.writer.write(f"{line}\n".encode())
                await program.writer.drain()

    with to_client, received, sent, from_client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield received, sent
            tasks.cancel_scope.cancel()
