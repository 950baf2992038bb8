"""One work, with the Host in this process, as the peers are measured. It prints the figure."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from uuid import uuid4

import lmdb
import uvloop
from msgspec.structs import replace

from wakeful.core.settings.journal import JournalSettings
from wakeful.embed import Embedded
from wakeful.host import Host, load

from . import job, measure
from .peers.shape import MESSAGE

WAITING_ASSIGNMENTS = 1000


@asynccontextmanager
async def hosting(
    bots: int, model: job.Instant, profile: dict | None = None, in_postgres: bool = False
) -> AsyncIterator[Embedded]:
    with measure.disk_folder() as folder:
        # Each waiting Assignment holds a call.
        home = load(job.write_home(folder, bots, profile, max_calls=2 * WAITING_ASSIGNMENTS))
        if in_postgres:
            journal = JournalSettings("JOURNAL_URL", name=uuid4().hex)
            home = replace(home, settings=replace(home.settings, journal=journal))
        async with Host(home, connect=lambda _: model).running(listen=False) as site:
            yield Embedded(site)


async def lmdb_commits(seconds: float) -> float:
    with measure.disk_folder() as folder, lmdb.open(str(folder), 1 << 34, lib_version=0) as env:
        keys, value = count(), MESSAGE.encode()

        def commit(sender: int) -> None:
            with env.begin(write=True) as txn:
                txn.put(next(keys).to_bytes(8), value, append=True)

        return measure.rate_threads(commit, 1, seconds)


async def admissions(senders: int, seconds: float, keyed: bool = False) -> float:
    names = [f"bot{number}" for number in range(senders)]
    async with hosting(senders, job.Instant(), job.RECORDING) as host:
        return await measure.rate_tasks(
            lambda n: host.send(names[n], MESSAGE, key=uuid4().hex if keyed else ""),
            senders,
            seconds,
        )


async def wake_ms(seconds: float, waiting: int = 0) -> float:
    model = job.Instant()
    async with hosting(2, model) as host:
        model.slow = True
        for _ in range(waiting):
            await host.next_message("bot1", (await host.send("bot1", MESSAGE)).id)
        assert len(host.assignments("bot1")) == waiting
        model.replies_only = True

        async def sample() -> float:
            began = time.perf_counter()
            await host.next_message("bot0", (await host.send("bot0", MESSAGE)).id)
            return model.called_at - began

        return await measure.median_ms_async(sample, seconds)


async def wake_ms_in_flood(seconds: float, flooded: str) -> float:
    """Until the model is shown a person's message to bot0, while 32 senders flood with events."""
    model = job.Instant()
    model.replies_only = True
    async with hosting(2, model) as host:

        async def flood() -> None:
            while True:
                await host.event(flooded, "ci.passed", "A build passed.")

        async def sample() -> float:
            model.hears_message.clear()
            began = time.perf_counter()
            await host.send("bot0", MESSAGE)
            await model.hears_message.wait()
            return time.perf_counter() - began

        senders = [asyncio.create_task(flood()) for _ in range(32)]
        try:
            return await measure.median_ms_async(sample, seconds)
        finally:
            assert not any(sender.done() for sender in senders), "the flood was refused"
            for sender in senders:
                sender.cancel()


async def round_trips(bots: int, seconds: float, in_postgres: bool = False) -> float:
    async with hosting(bots, job.Instant(), in_postgres=in_postgres) as host:

        async def trip(number: int) -> None:
            bot = f"bot{number}"
            first = await host.next_message(bot, (await host.send(bot, MESSAGE)).id)
            reply = await host.next_message(bot, first.id)
            assert reply.text == job.REPLY, reply

        return await measure.rate_tasks(trip, bots, seconds)


WORKS = {
    "lmdb_commits": lmdb_commits,
    "admissions_32": lambda seconds: admissions(32, seconds),
    "admissions_32_keyed": lambda seconds: admissions(32, seconds, keyed=True),
    "admissions_1": lambda seconds: admissions(1, seconds),
    "wake_ms": wake_ms,
    "wake_ms_busy": lambda seconds: wake_ms(seconds, WAITING_ASSIGNMENTS),
    "wake_ms_flood_other": lambda seconds: wake_ms_in_flood(seconds, "bot1"),
    "wake_ms_flood_same": lambda seconds: wake_ms_in_flood(seconds, "bot0"),
    "round_trips_1": lambda seconds: round_trips(1, seconds),
    "round_trips_32": lambda seconds: round_trips(32, seconds),
}

# These need a database in JOURNAL_URL, which `bench.same_postgres` starts.
WITH_POSTGRES = {"round_trips_32_postgres": lambda seconds: round_trips(32, seconds, True)}

if __name__ == "__main__":
    print(uvloop.run((WORKS | WITH_POSTGRES)[sys.argv[1]](float(sys.argv[2]))))
