"""A new message to a Host in which 1,000 Conversations are streaming, against an idle Host."""

import asyncio
import resource
import statistics
import time
from collections.abc import Callable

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
# A Host that cannot keep up falls further behind for as long as the streams last, so they end then.
STREAMING_SECONDS = 6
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
            asyncio.TaskGroup() as tasks,
        ):
            await _make_histories(caller, max(1, history_messages // EXCHANGE_MESSAGES))
            await asyncio.sleep(SETTLE_SECONDS)
            idle_ms = [await _probe_ms(caller, model, tasks, number) for number in probes]
            await asyncio.sleep(SETTLE_SECONDS)

            model.replies, model.chunks_per_second = "held", chunks_per_second
            asked = []
            for number in range(streams):
                asked.append(tasks.create_task(caller.ask(number)))
                await _until(lambda: len(asked) - len(model.held) < CONVERSATIONS)
            await _until(lambda: len(model.held) == streams)

            model.replies = "in_one_chunk"
            began, cpu_before = time.perf_counter(), measure.cpu_seconds(caller.pid)
            model.release(STREAMING_SECONDS)
            await asyncio.sleep(SETTLE_SECONDS)
            busy_ms = []
            for number in probes:
                if not busy_ms or time.perf_counter() + PAUSE_SECONDS < began + STREAMING_SECONDS:
                    busy_ms.append(await _probe_ms(caller, model, tasks, number))
            own_mib = measure.own_mib(caller.pid)
            answers = await asyncio.gather(*asked)
            seconds = time.perf_counter() - began
            cpu_seconds = measure.cpu_seconds(caller.pid) - cpu_before

            chunks = model.held[0].sent
            whole = REPLY * (chunks // len(CHUNKS)) + "".join(CHUNKS[: chunks % len(CHUNKS)])
            if any(reply != whole for _, reply in answers):
                raise measure.MeasureError("the replies are not what the model streamed")
            drafted = sum(len(piece) for drafts, _ in answers for piece in drafts)
            return {
                "idle_ms": statistics.median(idle_ms),
                "busy_ms": statistics.median(busy_ms),
                "worst_busy_ms": max(busy_ms),
                "probes": len(busy_ms),
                "late_seconds": seconds - STREAMING_SECONDS,
                "drafted_percent": 100 * drafted / (len(whole) * streams),
                "cpu_percent": 100 * cpu_seconds / seconds,
                "own_mib": own_mib,
                "peak_mib": measure.peak_mib(caller.pid),
            }


async def _make_histories(caller: Caller, exchanges: int) -> None:
    """A few at a time, so that the Host's peak of memory is not from this."""
    few = asyncio.Semaphore(CONVERSATIONS)

    async def exchange(number: int) -> list[str]:
        async with few:
            return await caller.exchange(number)

    await converse(exchange, exchanges, conversations=len(caller.senders))


async def _probe_ms(
    caller: Caller, model: ModelServer, tasks: asyncio.TaskGroup, number: int
) -> float:
    """The time from the sending of a message until the model has its request."""
    await asyncio.sleep(PAUSE_SECONDS)
    model.seen.clear()
    began = time.perf_counter()
    tasks.create_task(caller.ask(number))
    await _until(lambda: any(it.last_role == "user" for it in model.seen))
    return (next(it.at for it in model.seen if it.last_role == "user") - began) * 1000


async def _until(holds: Callable[[], bool]) -> None:
    while not holds():
        await asyncio.sleep(0.01)
