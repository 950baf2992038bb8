"""The systems that are compared, and how each is started with a history."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .. import measure
from ..peers import storage
from .model_server import ModelServer
from .shape import CONVERSATIONS, converse
from .with_wakeful import calling


class Library(NamedTuple):
    module: str
    python: Path = Path(sys.executable)
    store: Callable[[Path], AbstractContextManager[storage.Storage]] = storage.sqlite_file


LIBRARIES = {
    "langgraph": Library("with_langgraph", storage.PEERS_PYTHON),
    "pydantic_ai": Library("with_pydantic_ai", storage.PEERS_PYTHON),
    "pydantic_pg": Library("with_pydantic_ai", storage.PEERS_PYTHON, storage.postgres),
    "nanobot": Library("with_nanobot", storage.PEERS_PYTHON),
    "openai": Library("with_openai"),
    "aiohttp": Library("with_aiohttp"),
}
SYSTEMS = ("wakeful", *LIBRARIES)


def installed() -> list[str]:
    return ["wakeful", *(name for name, it in LIBRARIES.items() if it.python.exists())]


class Running(NamedTuple):
    pids: list[int]
    """The processes whose CPU time is the system's own."""

    converse: Callable[[int, float], Awaitable[float]]
    """`shape.converse`, given its rounds and its spread."""


@asynccontextmanager
async def running(name: str, model: ModelServer, earlier: int) -> AsyncIterator[Running]:
    """The system, on a fresh folder, with `earlier` exchanges in each Conversation."""
    with measure.disk_folder() as folder:
        if name in LIBRARIES:
            async with _library(LIBRARIES[name], folder, model.url, earlier) as system:
                yield system
            if model.proxied:
                raise measure.MeasureError(f"{name} tried to call another host: {model.proxied}")
            return
        async with calling(folder, model.url, CONVERSATIONS) as caller:
            # A Host cannot be handed a history, so it makes one.
            model.replies = "in_one_chunk"
            await converse(caller.exchange, earlier)
            yield Running([caller.pid], partial(converse, caller.exchange))


@asynccontextmanager
async def _library(
    library: Library, folder: Path, url: str, earlier: int
) -> AsyncIterator[Running]:
    async def ask(rounds: int, spread_seconds: float) -> float:
        child.stdin.write(f"{json.dumps([rounds, spread_seconds])}\n".encode())
        if not (line := await child.stdout.readline()):
            raise measure.MeasureError(f"{library.module} ended with status {await child.wait()}")
        return float(line)

    # No key, proxy, tracing or settings may come in from the caller's shell or home.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "NO_PROXY": "127.0.0.1"}
    environment |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), url.removesuffix("/v1"))
    with library.store(folder) as store:
        words = ["-m", f"{__package__}.child", library.module, url, store.address, str(earlier)]
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            library.python, *words, stdin=pipe, stdout=pipe, env=environment
        )
        try:
            yield Running([child.pid, *([store.server.pid] if store.server else [])], ask)
        finally:
            child.stdin.close()
            try:
                await asyncio.wait_for(child.wait(), measure.STOP_TIMEOUT_SECONDS)
            except TimeoutError:
                child.kill()
                await child.wait()
