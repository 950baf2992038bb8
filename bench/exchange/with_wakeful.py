"""`wakeful serve`, with messages by HTTP, and drafts and replies by the event stream."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import msgspec

from ..measure import MeasureError
from ..served import Sender, serving
from .shape import MODEL, PERSONA


class SentMessage(msgspec.Struct):
    text: str


class StreamEvent(msgspec.Struct):
    type: str
    bot: str | None = None
    text: str = ""
    starts: bool = False
    message: SentMessage | None = None


class Caller:
    """Talks in the `dm` of each bot, and follows them all on one event stream."""

    def __init__(self, pid: int, senders: list[Sender]) -> None:
        self.pid, self.senders = pid, senders
        self._drafts: defaultdict[str | None, list[str]] = defaultdict(list)
        self._replies: defaultdict[str | None, asyncio.Queue[str]] = defaultdict(asyncio.Queue)

    async def ask(self, number: int) -> tuple[list[str], str]:
        """Sends a message, and returns the drafts and the reply."""
        await self.senders[number].send()
        reply = await self._replies[f"bot{number}"].get()
        return self._drafts.pop(f"bot{number}", []), reply

    async def exchange(self, number: int) -> list[str]:
        drafts, reply = await self.ask(number)
        if "".join(drafts) != reply:
            raise MeasureError(f"the drafts {''.join(drafts)!r} are not the reply {reply!r}")
        return drafts

    async def follow(self, stream: aiohttp.ClientResponse) -> None:
        decode, unread = msgspec.json.Decoder(StreamEvent).decode, b""
        async for data in stream.content.iter_any():
            *lines, unread = (unread + data).split(b"\n")
            for line in lines:
                if line.startswith(b"data: "):
                    self._take(decode(line[6:]))
        raise MeasureError("the Host ended the event stream")

    def _take(self, event: StreamEvent) -> None:
        if event.type == "draft":
            if event.starts:
                self._drafts[event.bot].clear()
            self._drafts[event.bot].append(event.text)
        elif event.type == "message_sent" and event.message:
            self._replies[event.bot].put_nowait(event.message.text)
        elif event.type == "try_failed":
            raise MeasureError(f"a model call failed: {event.text}")


@asynccontextmanager
async def calling(home: Path, url: str, bots: int, **more: object) -> AsyncIterator[Caller]:
    """A Host that has its defaults, but for what `more` says of the model."""
    model = {"provider": "openai", "model": MODEL, "base_url": url} | more
    settings = {"listen": "127.0.0.1:0", "models": {"default": model}}
    (home / "wakeful.yaml").write_text(json.dumps(settings))
    (home / "bots").mkdir()
    for number in range(bots):
        (home / "bots" / f"bot{number}.yaml").write_text(json.dumps({"persona": PERSONA}))
    with serving(home) as host:
        events = f"{(home / 'data/url').read_text().strip()}/v1/events"
        headers = {"Authorization": f"Bearer {(home / 'data/token').read_text()}"}
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session,
            session.get(events, headers=headers, raise_for_status=True) as stream,
            asyncio.TaskGroup() as tasks,
        ):
            await stream.content.readuntil(b"\n\n")
            caller = Caller(host.pid, [await Sender.to(home, number) for number in range(bots)])
            following = tasks.create_task(caller.follow(stream))
            yield caller
            following.cancel()
            for sender in caller.senders:
                sender.writer.close()
