"""One work of one peer, in a process of its own: `work MODULE ADDRESS WORK SECONDS`."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable
from importlib import import_module
from inspect import iscoroutinefunction
from typing import Any

import uvloop

from .shape import REPLY, Bots, model

IDLE_BOTS = 100


async def rate(call: Callable[[int], Any], senders: int, seconds: float) -> float:
    from .. import measure  # kept out of the time from start to ready

    if iscoroutinefunction(call):
        return await measure.rate_tasks(call, senders, seconds)
    return await asyncio.to_thread(measure.rate_threads, call, senders, seconds)


async def wake_ms(wake: Callable[[int], Any], seconds: float) -> float:
    from .. import measure

    def since(sent_at: float) -> float:
        if model.woken_at < sent_at:
            raise measure.MeasureError("the message did not reach the model")
        return model.woken_at - sent_at

    def sample() -> float:
        sent_at = time.perf_counter()
        wake(0)
        return since(sent_at)

    async def sample_async() -> float:
        sent_at = time.perf_counter()
        await wake(0)
        return since(sent_at)

    if iscoroutinefunction(wake):
        return await measure.median_ms_async(sample_async, seconds)
    return await asyncio.to_thread(measure.median_ms, sample, seconds)


async def once(call: Callable[[int], Any], bot: int) -> Any:
    return await (call(bot) if iscoroutinefunction(call) else asyncio.to_thread(call, bot))


async def idle() -> None:
    interrupted = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, interrupted.set)
    print("ready", flush=True)
    await interrupted.wait()


async def perform(bots: Bots, work: str, seconds: float) -> None:
    match work.split("_"):
        case ["admissions", senders]:
            print(await rate(bots.admit, int(senders), seconds))
        case ["round", "trips", senders]:
            if (reply := await once(bots.round_trip, 0)) != REPLY:
                sys.exit(f"a round trip missed a step: it replied {reply!r}")
            print(await rate(bots.round_trip, int(senders), seconds))
        case ["wake", "ms"]:
            print(await wake_ms(bots.wake, seconds))
        case ["populate"]:
            for bot in range(IDLE_BOTS):
                await once(bots.wake, bot)
        case ["idle"]:
            await idle()
        case _:
            sys.exit(f"no work is named {work}")


async def main(module: str, address: str, work: str, seconds: str) -> None:
    async with import_module(f".{module}", __package__).bots(address) as bots:
        await perform(bots, work, float(seconds))


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
