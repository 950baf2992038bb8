"""aiohttp with a handler that does nothing: the most that any API on it could answer."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import uvloop
from aiohttp import web


async def handle(request: web.BaseRequest) -> web.Response:
    await request.read()
    return web.Response(body=b'{"related_report_id":null}', content_type="application/json")


async def serve(data: Path) -> None:
    server = web.Server(handle, access_log=None)
    listening = await asyncio.get_running_loop().create_server(server, "127.0.0.1", 0)
    data.mkdir()
    (data / "url").write_text(f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}")
    (data / "token").write_text("none")
    print("ready", flush=True)
    await listening.serve_forever()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        uvloop.run(serve(Path(sys.argv[1]) / "data"))
