"""An MCP server on standard input and output: its listing, and a call."""

import asyncio
import sys
import time
from pathlib import Path

import uvloop
from support.workplaces import offered, start, workplace

from wakeful.tools.mcp.tools import McpServers

from ..measure import READY_TIMEOUT_SECONDS, TYPICAL_SECONDS, disk_folder, median_ms_async

SIZE = "20 tools; an argument and a result of 50 kB"
SERVER = """
import sys
from mcp.server.mcpserver import MCPServer

def echo(text: str) -> str:
    return text

server = MCPServer("echo")
for number in range(int(sys.argv[1])):
    server.tool(name=f"echo{number}")(echo)
server.run()
"""


async def _measure(folder: Path, scale: int) -> dict[str, float]:
    place = workplace(
        folder, mcp={"peer": {"command": [sys.executable, "-c", SERVER, str(20 * scale)]}}
    )
    changed = asyncio.Event()
    servers = McpServers(changed.set)

    async def seconds() -> float:
        began = time.perf_counter()
        await start(servers, place, name, text="some words" * 5000 * scale)
        return time.perf_counter() - began

    try:
        began = time.perf_counter()
        servers.configure(place.home)
        async with asyncio.timeout(READY_TIMEOUT_SECONDS):
            while not (name := next(iter(offered(servers, place)), None)):
                await changed.wait()
                changed.clear()
        return {
            "MCP server started and listed, library": (time.perf_counter() - began) * 1000,
            "MCP call, tool": await median_ms_async(seconds, TYPICAL_SECONDS),
        }
    finally:
        await servers.close()


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder:
        return uvloop.run(_measure(folder, scale))
