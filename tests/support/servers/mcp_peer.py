"""An MCP server that misbehaves on request. `mcp_peer.py [PORT]` serves stdio, or HTTP."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, MCPServer


class Peer(MCPServer):
    listings = 0

    async def list_tools(self):
        self.listings += 1
        return await super().list_tools()


server = Peer("peer")


@server.tool()
def listings() -> str:
    return str(server.listings)


@server.tool()
def pid() -> str:
    return str(os.getpid())


@server.tool()
def environment() -> str:
    return json.dumps(dict(os.environ))


@server.tool()
def headers(context: Context) -> str:
    return json.dumps(dict(context.request_context.request.headers))


@server.tool()
def die(mark: str) -> str:
    with open(mark, "a") as file:
        file.write("ran\n")
    os._exit(1)


@server.tool()
async def wait(started: str, release: str) -> str:
    Path(started).touch()
    while not Path(release).exists():
        await asyncio.sleep(0.01)
    return "released"


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(pid, name="grown")
    await context.notify_tools_changed()
    return "grown"


@server.tool(name="start.child")
def start_child() -> str:
    stubborn = ["sh", "-c", "trap '' TERM; exec sleep 60"]
    return str(subprocess.Popen(stubborn, stdin=subprocess.DEVNULL).pid)


async def guarded(scope, receive, send):
    given = dict(scope.get("headers", ())).get(b"authorization")
    if scope["type"] != "http" or given == b"Bearer right-token":
        return await app(scope, receive, send)
    await send({"type": "http.response.start", "status": 401})
    await send({"type": "http.response.body"})


if sys.argv[1:]:
    app = server.streamable_http_app()
    uvicorn.run(guarded, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")
else:
    server.run()
