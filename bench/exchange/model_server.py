"""The one model that every system calls: Chat Completions on loopback, streamed as OpenAI does.

It answers a message with a tool call, and the call's result with the reply. It shares the cores
with the system that is measured, so it speaks HTTP itself and writes bytes that it made before.
"""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from ..served import CONTENT_LENGTH
from .shape import CHUNKS, CHUNKS_PER_SECOND, MODEL, REPLY, TOOL

Replies = Literal["in_one_chunk", "at_once", "paced", "held"]

WRITES_BETWEEN_READS = 16
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
# Each answer puts its own number, of the same length, in the place of this.
NUMBER = "############"


def _event(data: str) -> bytes:
    return f"{len(data) + 8:x}\r\ndata: {data}\n\n\r\n".encode()


def _chunk(choices: list[dict], **more: object) -> bytes:
    fields = {"id": f"chatcmpl-{NUMBER}", "object": "chat.completion.chunk", "created": 1798761600}
    fields |= {"model": MODEL, "choices": choices, **more}
    return _event(json.dumps(fields, separators=(",", ":")))


def _delta(finish_reason: str | None = None, **delta: object) -> bytes:
    return _chunk([{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}])


def _ending(reason: str, request_bytes: int, output_tokens: int) -> bytes:
    usage = {"prompt_tokens": request_bytes // 4, "completion_tokens": output_tokens}
    usage["total_tokens"] = sum(usage.values())
    return _delta(reason) + _chunk([], usage=usage) + _event("[DONE]") + b"0\r\n\r\n"


_CALL = {"index": 0, "id": f"call_{NUMBER}", "type": "function"}
CALL = _delta(role="assistant", tool_calls=[_CALL | {"function": {"name": TOOL, "arguments": ""}}])
CALL += _delta(tool_calls=[{"index": 0, "function": {"arguments": "{}"}}])
OPENING = _delta(role="assistant", content="")
PIECES = [_delta(content=text) for text in CHUNKS]
BODIES = {"in_one_chunk": _delta(content=REPLY), "at_once": b"".join(PIECES)}


class ChatMessage(msgspec.Struct):
    role: str
    content: msgspec.Raw = msgspec.Raw()


class ChatRequest(msgspec.Struct):
    messages: list[ChatMessage]
    stream: bool = False


class Seen(NamedTuple):
    """One request. `messages` leaves out the system's, and `last` is the content of the last."""

    at: float
    size_bytes: int
    is_streamed: bool
    messages: int
    replies: int
    last_role: str
    last: bytes


@dataclass(slots=True)
class OpenReply:
    transport: asyncio.Transport
    number: bytes
    ending: bytes
    length: int = len(CHUNKS)
    sent: int = 0
    due_at: float = 0

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data.replace(NUMBER.encode(), self.number))


class ModelServer:
    """`replies` says how the next replies are sent. A `held` one waits for `release`."""

    def __init__(self) -> None:
        self.url = ""
        self.replies: Replies = "in_one_chunk"
        self.chunks_per_second: float = CHUNKS_PER_SECOND
        self.seen: list[Seen] = []
        self.held: list[OpenReply] = []
        # The libraries have this server as their proxy, so a call to any other host ends here.
        self.proxied: list[str] = []
        self._answers = 0
        # All have one pace, so the reply that is due first is always at the front.
        self._flowing: deque[OpenReply] = deque()
        self._has_work = asyncio.Event()

    def answer(self, body: bytes, transport: asyncio.Transport) -> None:
        seen = _read(body)
        self.seen.append(seen)
        self._answers += 1
        number = b"%012d" % self._answers
        reply = OpenReply(transport, number, _ending("stop", len(body), len(CHUNKS)))
        if seen.last_role != "tool":
            reply.write(HEAD + CALL + _ending("tool_calls", len(body), 10))
        elif self.replies in BODIES:
            reply.write(HEAD + OPENING + BODIES[self.replies] + reply.ending)
        else:
            reply.write(HEAD + OPENING)
            if self.replies == "paced":
                self._begin(reply, 1)
            else:
                self.held.append(reply)

    def release(self, seconds: float) -> None:
        """Lets the held replies flow for that long, evenly out of step with one another."""
        for place, reply in enumerate(self.held):
            reply.length = int(seconds * self.chunks_per_second)
            self._begin(reply, place / len(self.held))

    def _begin(self, reply: OpenReply, after_chunks: float) -> None:
        reply.due_at = time.perf_counter() + after_chunks / self.chunks_per_second
        self._flowing.append(reply)
        self._has_work.set()

    async def keep_pace(self) -> None:
        while await self._has_work.wait():
            for _ in range(WRITES_BETWEEN_READS):
                if not self._flowing:
                    self._has_work.clear()
                    break
                if (early_seconds := self._flowing[0].due_at - time.perf_counter()) > 0:
                    await asyncio.sleep(max(early_seconds, 0.001))
                self._write_due(self._flowing.popleft())
            await asyncio.sleep(0)

    def _write_due(self, reply: OpenReply) -> None:
        # A server that is late sends all that it owes, so the pace holds on a busy machine.
        late_chunks = int(max(0, time.perf_counter() - reply.due_at) * self.chunks_per_second)
        end = min(reply.sent + 1 + late_chunks, reply.length)
        data = b"".join(PIECES[place % len(PIECES)] for place in range(reply.sent, end))
        reply.due_at += (end - reply.sent) / self.chunks_per_second
        reply.sent = end
        if end < reply.length:
            self._flowing.append(reply)
        else:
            data += reply.ending
        reply.write(data)


def _read(body: bytes) -> Seen:
    at = time.perf_counter()
    request = msgspec.json.decode(body, type=ChatRequest)
    said = [it for it in request.messages if it.role not in ("system", "developer")]
    return Seen(
        at=at,
        size_bytes=len(body),
        is_streamed=request.stream,
        messages=len(said),
        replies=sum(it.role == "assistant" and len(it.content) > len(REPLY) for it in said),
        last_role=said[-1].role,
        last=bytes(said[-1].content),
    )


class ModelConnection(asyncio.Protocol):
    def __init__(self, server: ModelServer) -> None:
        self.server, self.unread = server, b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.unread += data
        head, is_whole, body = self.unread.partition(b"\r\n\r\n")
        length = CONTENT_LENGTH.search(head)
        if not is_whole or (length and len(body) < int(length[1])):
            return
        self.unread = b""
        if head.startswith(b"POST /v1/chat/completions "):
            self.server.answer(body, self.transport)
            return
        if not head.partition(b" ")[2].startswith(b"/"):
            self.server.proxied.append(head.partition(b"\r\n")[0].decode())
        self.transport.write(NOT_FOUND)


@asynccontextmanager
async def model_server() -> AsyncIterator[ModelServer]:
    server, loop = ModelServer(), asyncio.get_running_loop()
    listener = await loop.create_server(
        lambda: ModelConnection(server), "127.0.0.1", 0, backlog=2048
    )
    server.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    pacing = asyncio.create_task(server.keep_pace())
    try:
        yield server
    finally:
        pacing.cancel()
        listener.close()
