"""A new message to a Host in which 1,000 Conversations are streaming, against an idle Host."""

import asyncio
import resource
import statistics
import time

from .. import measure
from .model_server import ModelServer, model_server
from .shape import (
    CHUNKS,
    CHUNKS_PER_SECOND,
    CONVERSATIONS,
    EXCHANGE_MESSAGES,
    HISTORY_MESSAGES,
    REPLY,
    converse,
)
from .with_wakeful import Caller, calling

STREAMS = 1000
PROBES = 30
PAUSE_SECONDS = 0.1
PROBING_SECONDS = 6
SETTLE_SECONDS = 1
TIMEOUT_SECONDS = 900


async def crowd(
    streams: int = STREAMS,
    chunks_per_second: float = CHUNKS_PER_SECOND,
    history_messages: int = HISTORY_MESSAGES,
) -> dict[str, float]:
    """Each new message goes to a Conversation of its own, which has the same history."""
    # This process holds two sockets for each Conversation.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    bots, probes = streams + PROBES, range(streams, streams + PROBES)
    with measure.disk_folder() as home:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            model_server() as model,
            calling(home, model.url, bots, max_calls=bots) as caller,
        ):
            earlier = max(1, history_messages // EXCHANGE_MESSAGES)
            await _make_histories(caller, earlier)
            await asyncio.sleep(SETTLE_SECONDS)
            idle_ms = await _probes_ms(caller, model, probes)

            model.replies, model.chunks_per_second = "endless", chunks_per_second
            replies = asyncio.gather(*map(caller.exchange, range(streams)))
            while len(model.endless) < streams:
                await asyncio.sleep(PAUSE_SECONDS)
            model.replies = "in_one_chunk"
            model.release()
            await asyncio.sleep(SETTLE_SECONDS)

            began, cpu_before = time.perf_counter(), measure.cpu_seconds(caller.pid)
            drafted_before = caller.drafted_characters
            busy_ms = await _probes_ms(caller, model, probes)
            seconds = time.perf_counter() - began
            cpu_seconds = measure.cpu_seconds(caller.pid) - cpu_before
            drafted = caller.drafted_characters - drafted_before - len(busy_ms) * len(REPLY)
            mib = measure.resident_mib(caller.pid)

            model.finish()
            _check(await replies, model)
            return {
                "idle_ms": statistics.median(idle_ms),
                "busy_ms": statistics.median(busy_ms),
                "probes": len(busy_ms),
                "worst_busy_ms": max(busy_ms),
                "chunks_per_second": drafted * len(CHUNKS) / len(REPLY) / seconds,
                "cpu_percent": 100 * cpu_seconds / seconds,
                "mib": mib,
                "peak_mib": measure.peak_mib(caller.pid),
            }


async def _make_histories(caller: Caller, exchanges: int) -> None:
    """A few at a time, so that the Host's peak of memory is not from this."""
    few = asyncio.Semaphore(CONVERSATIONS)

    async def exchange(number: int) -> list[str]:
        async with few:
            return await caller.exchange(number)

    await converse(exchange, exchanges, conversations=len(caller.senders))


async def _probes_ms(caller: Caller, model: ModelServer, numbers: range) -> list[float]:
    """The times from the sending of a message until the model has its request."""
    times_ms, deadline = [], time.perf_counter() + PROBING_SECONDS
    for number in numbers:
        await asyncio.sleep(PAUSE_SECONDS)
        model.seen.clear()
        began = time.perf_counter()
        await caller.exchange(number)
        times_ms.append((model.seen[0].at - began) * 1000)
        # A Host that cannot keep up falls further behind for as long as this lasts.
        if time.perf_counter() > deadline:
            break
    return times_ms


def _check(replies: list[list[str]], model: ModelServer) -> None:
    def text(chunks: int) -> str:
        return REPLY * (chunks // len(CHUNKS)) + "".join(CHUNKS[: chunks % len(CHUNKS)])

    if sorted(map("".join, replies)) != sorted(text(it.sent) for it in model.endless):
        raise measure.MeasureError("the replies are not what the model streamed")
