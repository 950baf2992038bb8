"""The works through a real `wakeful serve`: over HTTP, with a model server, and by command."""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import msgspec
from aiohttp import web

from . import empty_server, job, measure
from .peers.shape import MESSAGE

WAKEFUL = str(Path(sys.executable).with_name("wakeful"))
STARTS = 5
SETTLE_SECONDS = 3
CONTENT_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


@contextmanager
def serving(home: Path) -> Iterator[measure.Started]:
    command = [WAKEFUL, "serve", "--home", str(home)]
    with measure.started(command, ready="serving", stderr=subprocess.STDOUT) as child:
        yield child


class Sender:
    """One connection, and as little work as a client can do, since it shares the cores."""

    @classmethod
    async def to(cls, home: Path, bot: int) -> "Sender":
        sender, body = cls(), json.dumps({"text": MESSAGE})
        await sender.open(home, f"POST /v1/bots/bot{bot}/messages", body)
        return sender

    async def open(self, home: Path, line: str, body: str = "") -> None:
        port = int((home / "data/url").read_text().rpartition(":")[2])
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        token = (home / "data/token").read_text()
        self.request = f"{head}Authorization: Bearer {token}\r\n\r\n{body}".encode()

    async def send(self) -> None:
        self.writer.write(self.request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        body = await self.reader.readexactly(int(CONTENT_LENGTH.search(head)[1]))
        assert head.startswith(b"HTTP/1.1 200"), head + body


async def admissions(senders: int, seconds: float) -> float:
    with measure.disk_folder() as home, serving(job.write_home(home, senders, job.RECORDING)):
        return await _post_rate(home, senders, seconds)


async def empty_requests(senders: int, seconds: float) -> float:
    command = [sys.executable, "-m", empty_server.__name__]
    with measure.disk_folder() as home, measure.started([*command, str(home)]):
        return await _post_rate(home, senders, seconds)


async def _post_rate(home: Path, senders: int, seconds: float) -> float:
    links = [await Sender.to(home, number) for number in range(senders)]
    return await measure.rate_tasks(lambda number: links[number].send(), senders, seconds)


class Message(msgspec.Struct):
    role: str
    content: str | None = None


class ChatServer:
    """Chat Completions, answered at once."""

    replies_only = False
    called_at = 0.0
    answers = 0

    async def answer(self, request: web.Request) -> web.Response:
        raw = await request.read()
        self.called_at = time.perf_counter()
        self.answers += 1
        # It shares the cores, so it reads only the tools, which come first, and the last message.
        tools = raw[: raw.index(b'"messages":[')]
        last = msgspec.json.decode(raw[raw.rindex(b'{"role":') : -len(b"]}")], type=Message)
        is_assignment = b'"name":"report_to_orchestrator","description"' in tools
        news = last.content if last.role == "user" else None
        answer = job.next_step(is_assignment, "" if self.replies_only else news, self.answers)
        calls = [
            {"index": 0, "id": it.id, "function": {"name": it.name, "arguments": it.arguments}}
            for it in answer.calls
        ]
        choice = {"delta": {"content": answer.text, "tool_calls": calls}, "finish_reason": "stop"}
        usage = {"prompt_tokens": len(raw) // 4, "completion_tokens": 20}
        chunk = json.dumps({"choices": [choice], "usage": usage})
        return web.Response(
            text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream"
        )


class Talk:
    """A Host on the ChatServer, with a Sender for each bot and the event stream for replies."""

    def __init__(self, home: Path, model: ChatServer, senders: list[Sender]) -> None:
        self.home, self.model, self.senders = home, model, senders
        self.replies: defaultdict[str, asyncio.Queue[None]] = defaultdict(asyncio.Queue)

    async def follow(self, stream: Sender) -> None:
        while line := await stream.reader.readline():
            if b'"message_sent"' in line and job.REPLY.encode() in line:
                self.replies[json.loads(line[6:])["bot"]].put_nowait(None)

    async def round_trip(self, number: int) -> None:
        await self.senders[number].send()
        await self.replies[f"bot{number}"].get()


@asynccontextmanager
async def talking(home: Path, bots: int, more_bots: int = 0) -> AsyncIterator[Talk]:
    model, app = ChatServer(), web.Application(client_max_size=1 << 26)
    app.router.add_post("/v1/chat/completions", model.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    job.write_home(home, bots + more_bots, url=f"http://127.0.0.1:{runner.addresses[0][1]}/v1")
    with serving(home):
        talk, stream = Talk(home, model, [await Sender.to(home, n) for n in range(bots)]), Sender()
        await stream.open(home, "GET /v1/events")
        stream.writer.write(stream.request)
        await stream.reader.readuntil(b'"ready"')
        following = asyncio.create_task(talk.follow(stream))
        # The first call loads the provider.
        await talk.round_trip(0)
        yield talk
        following.cancel()
    await runner.cleanup()


async def wake_ms(seconds: float) -> float:
    with measure.disk_folder() as home:
        async with talking(home, 1) as talk:
            await asyncio.sleep(0.1)
            talk.model.replies_only = True

            async def sample() -> float:
                began = time.perf_counter()
                await talk.round_trip(0)
                return talk.model.called_at - began

            return await measure.median_ms_async(sample, seconds)


async def round_trips(bots: int, seconds: float) -> float:
    with measure.disk_folder() as home:
        async with talking(home, bots) as talk:
            return await measure.rate_tasks(talk.round_trip, bots, seconds)


async def at_rest(bots: int, seconds: float) -> dict[str, float]:
    """Restarts on a journal in which 100 of the bots have answered a message."""
    with measure.disk_folder() as home:
        async with talking(home, 100, bots - 100) as talk:
            talk.model.replies_only = True
            for number in range(1, 100):
                await talk.round_trip(number)
        starts = []
        for _ in range(STARTS - 1):
            with serving(home) as child:
                starts.append(child.seconds)
        with serving(home) as child:
            time.sleep(SETTLE_SECONDS)
            return {
                "start_seconds": statistics.median([*starts, child.seconds]),
                "idle_cpu_percent": measure.cpu_percent([child.pid], seconds)[0],
                "idle_mib": measure.resident_mib(child.pid),
                "threads": len(list(Path(f"/proc/{child.pid}/task").iterdir())),
            }


async def commands_ms(seconds: float) -> dict[str, float]:
    with measure.disk_folder() as home:
        async with talking(home, 1) as talk:
            talk.model.replies_only = True
            at = ["--home", str(home)]
            commands = {
                "python": [sys.executable, "-c", "pass"],
                "--help": [WAKEFUL, "--help"],
                "status": [WAKEFUL, "status", *at],
                "send": [WAKEFUL, "send", "bot0", MESSAGE, *at],
                "send --wait": [WAKEFUL, "send", "bot0", MESSAGE, "--wait", *at],
            }
            return {
                name: await asyncio.to_thread(_command_ms, command, seconds / 2)
                for name, command in commands.items()
            }


def _command_ms(command: list[str], seconds: float) -> float:
    def sample() -> float:
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began

    return measure.median_ms(sample, seconds)
