"""What keeps one slow or failing part from holding up the rest."""

import asyncio
import threading

import aiohttp
from support.hosting import in_loop
from support.rig import Rig, write_home

from wakeful.actors import event_bus, loop_lag
from wakeful.core import engine
from wakeful.core.erasure.forgetting import Erased
from wakeful.core.faults import LASTING_FAILURES
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.rules import Admit
from wakeful.gateway.api import events
from wakeful.host import Host, load
from wakeful.tools.skills import tools as skills

SILENT = {"policy": [{"name": "all", "match": {"kind": "event"}, "wake": "silent"}]}


@in_loop
async def test_a_raising_listener_costs_the_others_nothing_and_is_called_again(monkeypatch):
    monkeypatch.setattr(event_bus, "retry_seconds", lambda failures: 0)
    reports, heard, tries, done = [], [], [], asyncio.Event()

    def failing(effect):
        tries.append(effect)
        if len(tries) <= LASTING_FAILURES:
            raise OSError(24, "Too many open files")
        done.set()

    bus = event_bus.EventBus(reports.append)
    bus.listen(Erased, failing)
    bus.listen(Erased, heard.append)
    bus.publish(Erased())
    assert heard == [Erased()]
    await done.wait()
    assert len(heard) == 1 and ["open files" in it.why for it in reports] == [True, False]


@in_loop
async def test_the_lag_is_how_late_a_timer_ran():
    lag, now = loop_lag.LoopLag(), asyncio.get_running_loop().time()
    lag.stop()
    lag._sample(due=now - 2)
    lag.stop()
    assert lag.worst_seconds >= 2 and lag.stalls == 1


@in_loop
async def test_large_events_are_written_one_at_a_time_and_the_lag_is_a_metric(
    tmp_path, monkeypatch
):
    sizes, frames = [], events._EventFollower._frames

    def measured(follower):
        batch = frames(follower)
        sizes.append(len(batch[0]))
        return batch

    monkeypatch.setattr(events._EventFollower, "_frames", measured)
    async with Host(load(write_home(tmp_path, ada=SILENT))).running() as site:
        for _ in range(5):
            await site.ingress.submit(Admit.event("ada", "log", "x" * 300_000, by=THE_OWNER))
        headers, body = {"Authorization": f"Bearer {site.token}"}, b""
        async with aiohttp.ClientSession(site.url, headers=headers) as session:
            async with session.get("/v1/events?after=0") as reply:
                while not body.endswith(events.CAUGHT_UP):
                    body += await reply.content.readany()
            async with session.get("/metrics") as reply:
                assert "\nwakeful_loop_lag_seconds " in await reply.text()
    assert body.count(b"source_admitted") == 5 and max(sizes) < 310_000


@in_loop
async def test_a_start_and_a_reload_read_the_skills_once_and_not_on_the_loop(tmp_path, monkeypatch):
    host, threads, find = Host(load(write_home(tmp_path, ada={}, bob={}))), [], skills.find
    monkeypatch.setattr(
        skills, "find", lambda *given: threads.append(threading.current_thread()) or find(*given)
    )
    async with host.running(listen=False) as site:
        assert len(threads) == 1
        site.actors.setup.kit("ada", "orchestrator")
        await host.reload()
        for bot in ("ada", "bob"):
            site.actors.setup.kit(bot, "orchestrator")
    assert len(threads) == 2 and threading.current_thread() not in threads


def test_many_bots_that_wake_together_start_over_several_commits(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "BOTS_AT_ONCE", 2)
    bots = [f"bot{number}" for number in range(5)]
    rig = Rig(tmp_path, **{bot: {} for bot in bots})
    for bot in bots:
        rig.engine.decide(Admit.message(bot, "hi", by=THE_OWNER), rig.now)
    for started in (2, 4, 5):
        rig.wait(0)
        assert [it.turn.bot for it in rig.orders.values()] == bots[:started]
