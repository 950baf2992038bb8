"""A Host that is left alone keeps its disk in order, and says when it cannot."""

import asyncio
import os
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from support.daemon import script
from support.durable_rig import garble, seq_of, small_journal
from support.hosting import eventually, in_loop
from support.rig import NOON, write_home

from wakeful.core.alerts.rows import ALERTS
from wakeful.core.bots.pausing import SetPause
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.embed import Embedded, SettableClock
from wakeful.gateway.upkeep import service
from wakeful.gateway.upkeep.leftovers import bound_outputs
from wakeful.gateway.upkeep.room import used_bytes
from wakeful.host import Host, load
from wakeful.models.scripted import ScriptedModel
from wakeful.store.environment import LOCK_FILE
from wakeful.store.journal import DiskFull, Store
from wakeful.store.maintenance.backup import restore

HOUR = 3600


@asynccontextmanager
async def left_alone(home, listen=False):
    """The test takes the looks itself, on a clock that it moves."""
    clock = SettableClock(NOON)
    host = Host(load(home), connect=lambda _: ScriptedModel(script()), now=lambda: clock.now)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(service, "LOOK_SECONDS", HOUR)
        async with host.running(listen=listen) as site:
            yield site, Embedded(site), service.Upkeep(site.actors, site.compactor), clock


def open_alerts(site):
    rows = site.disk.live_rows(ALERTS)
    return {it.cause: site.disk.text(it.text) for it in rows if it.state == "open"}


def holding(home, text):
    # Closing LMDB's lock file would drop this process's locks, and a child would then reset it.
    files = [it for it in home.rglob("*") if it.is_file() and it.name != LOCK_FILE]
    return [it for it in files if text.encode() in it.read_bytes()]


@in_loop
async def test_within_a_day_of_forget_no_file_in_the_home_holds_the_text(tmp_path):
    home = write_home(tmp_path, {"backups": {}})
    async with left_alone(home) as (site, host, upkeep, clock):
        secret = await host.event("ada", "ci", "ZQ-secret " * 2000)
        await upkeep.back_up()
        await site.ingress.submit(ForgetSource(secret.id, by=THE_OWNER))
        assert len(holding(home, "ZQ-secret")) == 2
        assert not site.compactor.is_due()
        clock.now += 6 * HOUR
        jobs, sent = asyncio.gather(upkeep.compact(), upkeep.back_up()), 0
        while not jobs.done():
            await host.event("ada", "ci", f"kept {(sent := sent + 1)}")
            await asyncio.wait([jobs], timeout=0.05)
        await jobs
        assert (holding(home, "ZQ-secret"), open_alerts(site)) == ([], {})
        assert len(os.listdir(home / "backups")) == 1
        assert not site.compactor.is_due()
        assert sum(it.text.startswith("kept") for it in site.disk.history()) == sent


@in_loop
async def test_backups_rotate_and_a_failure_is_one_alert_until_one_succeeds(tmp_path):
    folder = tmp_path / "mount/backups"
    settings = {"backups": {"folder": str(folder), "keep": 1}}
    home = write_home(tmp_path / "home", settings, ada={"workspace": "work/ada"})
    (home / "work/ada").mkdir(parents=True)
    (home / "work/ada/report.md").write_text("done")
    async with left_alone(home) as (site, _, upkeep, clock):
        await upkeep.back_up()
        assert str(folder) in (await eventually(lambda: open_alerts(site)))["backup"]
        folder.mkdir(parents=True)
        (folder / "mine").mkdir()
        for hours in (0, 1, 23, 1):
            clock.now += hours * HOUR
            await upkeep.back_up()
        assert not open_alerts(site)
    mine, made = sorted(folder.iterdir())
    assert (mine.name, made.name.split("-")[2]) == ("mine", "000002")
    restore(made, tmp_path / "new")
    assert (tmp_path / "new/work/ada/report.md").read_text() == "done"


@in_loop
async def test_a_damaged_message_is_named_and_dm_and_forget_go_on(tmp_path):
    journal = small_journal(tmp_path)
    garble(journal.file, "the first message")
    seq = seq_of(journal, "the first message")
    async with left_alone(tmp_path) as (site, host, upkeep, _):
        source = await host.send("ada", "still there?")
        assert (await host.next_message("ada", source.id)).text == "noted"
        await upkeep.watch_damage()
        assert f"src_{seq:06}, ada, dm" in open_alerts(site)[f"damage/{seq}"]
        await site.ingress.submit(ForgetConversation("ada", "dm", by=THE_OWNER))
        await upkeep.watch_damage()
        assert not site.actors.store.has_damaged_text(seq)
        assert f"damage/{seq}" not in open_alerts(site)


@in_loop
async def test_low_disk_is_an_alert_until_there_is_clearly_room(tmp_path, monkeypatch):
    home = write_home(tmp_path, {"disk": {"low_mib": 100}})
    async with left_alone(home) as (site, host, upkeep, _):
        for free_mib, is_open in [(101, False), (99, True), (101, True), (130, False)]:
            monkeypatch.setattr(service, "free_bytes", lambda _, free=free_mib << 20: free)
            await upkeep.watch_room()
            await host.event("ada", "ci", "a later commit")
            assert ("disk/low" in open_alerts(site)) == is_open


@in_loop
async def test_rule_26_a_full_disk_is_unhealthy_and_still_takes_pause_and_forget(
    tmp_path, monkeypatch
):
    append, reserve, pings = Store.append, tmp_path / "data/reserve", []

    def full(store, commit, *_):
        if reserve.stat().st_size:
            raise DiskFull("No space left on device")
        append(store, commit)

    async def pinged(request):
        pings.append(request.path)
        return web.Response()

    async def health():
        async with aiohttp.request("GET", f"{site.url}/healthz") as response:
            return response.status

    (app := web.Application()).router.add_get("/ping", pinged)
    async with TestServer(app) as monitor:
        ping = {"url": str(monitor.make_url("/ping")), "every_seconds": 0.02}
        home = write_home(tmp_path, {"listen": "127.0.0.1:0", "ping": ping})
        async with left_alone(home, listen=True) as (site, host, upkeep, _):
            await upkeep.watch_room()
            secret = await host.event("ada", "ci", "a secret")
            await eventually(lambda: pings)
            assert await health() == 200
            with monkeypatch.context() as patch:
                patch.setattr(Store, "append", full)
                for urgent in (
                    SetPause("", True, by=THE_OWNER),
                    ForgetSource(secret.id, by=THE_OWNER),
                ):
                    with pytest.raises(Refusal, match="disk is full"):
                        await host.event("ada", "ci", "refused")
                    assert await health() == 503
                    await site.reload()
                    await site.ingress.submit(urgent)
                assert reserve.stat().st_size
            assert await health() == 200
            assert host.inbox("ada")[0].text == "[forgotten]"


def test_the_oldest_outputs_go_and_the_room_is_counted_by_part(tmp_path):
    outputs = write_home(tmp_path) / "data/outputs"
    for answer in (9, 10, 200):
        (outputs / str(answer)).mkdir(parents=True)
        (outputs / str(answer) / "0.txt").write_bytes(os.urandom(100_000))
    (outputs / "swept").write_text("7")
    used = used_bytes(load(tmp_path))
    assert next(iter(used)) == "outputs" and used["outputs"] >= 300_000
    bound_outputs(tmp_path, 250_000)
    assert sorted(os.listdir(outputs)) == ["10", "200", "swept"]
    bound_outputs(tmp_path, 1)
    assert sorted(os.listdir(outputs)) == ["200", "swept"]
