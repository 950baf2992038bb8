"""However a Host inside a program ends, or a call is stopped, nothing is left running."""

import asyncio
import threading
from contextlib import suppress
from contextvars import ContextVar

import pykka
import pytest
from support.hosting import eventually, in_loop
from support.rig import write_home

from wakeful.actors import supervisor
from wakeful.actors.runner import Runner
from wakeful.core.engine import Engine
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.turns.stopping import StopTurn
from wakeful.embed import Embedded, open_host
from wakeful.host import Host, load
from wakeful.models.scripted import ScriptedModel, say
from wakeful.store.journal import Store


class Unanswering:
    """A script whose calls go on until they are cancelled."""

    def __init__(self):
        self.calls = []

    def __call__(self, ask):
        self.calls.append(asyncio.Future())
        return self.calls[-1]

    def host(self, home):
        return Host(load(home), connect=lambda _: ScriptedModel(self)).running(listen=False)


@pytest.mark.parametrize("cancels", [1, 1000])
@in_loop
async def test_a_program_that_is_cancelled_again_and_again_leaves_no_actor(tmp_path, cancels):
    home, model = write_home(tmp_path, {"shutdown_seconds": 0.01}), Unanswering()

    async def program():
        async with open_host(home, script=model) as host:
            await host.send("ada", "hello")
            await asyncio.Future()

    task = asyncio.create_task(program())
    await eventually(lambda: model.calls)
    for _ in range(cancels):
        task.cancel()
        await asyncio.sleep(0)
    with suppress(asyncio.CancelledError):
        await task
    assert pykka.ActorRegistry.get_all() == []
    await eventually(model.calls[0].cancelled)
    async with open_host(home, script=lambda ask: say("hi")) as host:
        assert (await host.next_message("ada", host.inbox("ada")[0].id)).text == "hi"


@in_loop
async def test_an_inbox_that_dies_leaves_no_actor(tmp_path, monkeypatch):
    model = Unanswering()
    async with model.host(write_home(tmp_path)) as site:
        await Embedded(site).send("ada", "hello")
        await eventually(lambda: model.calls)
        monkeypatch.setattr(Engine, "settle", lambda *_: 1 / 0)
        with pytest.raises(Refusal, match="has to stop"):
            await Embedded(site).send("ada", "again")
    assert pykka.ActorRegistry.get_all() == []


@in_loop
async def test_a_stop_whose_commit_outlasts_the_idle_time_still_ends_the_call(
    tmp_path, monkeypatch
):
    model, append, release = Unanswering(), Store.append, threading.Event()
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 0.01)
    async with model.host(write_home(tmp_path)) as site:
        host = Embedded(site)
        await host.send("ada", "hello")
        await eventually(lambda: model.calls)
        monkeypatch.setattr(Store, "append", lambda *it: release.wait(60) and append(*it))
        stopped = site.ingress.submit(StopTurn(host.turns("ada")[0].id, by=THE_OWNER))
        await eventually(lambda: not pykka.ActorRegistry.get_by_class(Runner))
        release.set()
        await stopped
        await asyncio.wait(model.calls, timeout=5)
        assert model.calls[0].cancelled()


@in_loop
async def test_a_call_does_not_run_in_the_context_of_whoever_sent_the_message(tmp_path):
    sender = ContextVar("sender", default="no one")
    async with open_host(write_home(tmp_path), script=lambda ask: say(sender.get())) as host:
        for name in ("ann", "bob"):
            sender.set(name)
            source = await host.send("ada", "hello")
            assert (await host.next_message("ada", source.id)).text == "no one"
