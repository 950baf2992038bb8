"""A request is built while its commit is written, and is sent only after that."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from support.daemon import script
from support.hosting import eventually, in_loop
from support.rig import report, write_home

from wakeful.actors import runner
from wakeful.actors.event_bus import EventBus
from wakeful.actors.messages import Append, Prepare
from wakeful.actors.replicated import LeasedIngress
from wakeful.core.errors import Damage
from wakeful.core.kernel.record import Commit
from wakeful.core.transcripts import transcript
from wakeful.core.transcripts.transcript import Transcript
from wakeful.embed import open_host, rehearse
from wakeful.models.scripted import say
from wakeful.store import recent
from wakeful.store.journal import Store, journal_folder


@pytest.fixture
def built(monkeypatch):
    """Each order and its request, as they are built."""
    found, build = [], runner.next_request

    def noting(transcript, order):
        found.append((order, request := build(transcript, order)))
        return request

    monkeypatch.setattr(runner, "next_request", noting)
    return found


@in_loop
async def test_a_request_is_built_once_and_waits_for_its_commit(tmp_path, monkeypatch, built):
    append, release, asks = Store.append, threading.Event(), []

    def slow(store, commit, on_wait):
        append(store, commit, lambda: (on_wait and on_wait(), release.wait(60)))

    home = write_home(tmp_path)
    async with open_host(home, script=lambda ask: asks.append(ask) or say("hi")) as host:
        monkeypatch.setattr(Store, "append", slow)
        sent = host.send("ada", "hello")
        await eventually(lambda: built)
        await asyncio.wait([sent], timeout=0.2)
        assert (sent.done(), asks, host.messages("ada")) == (False, [], [])
        release.set()
        assert (await host.next_message("ada", (await sent).id)).text == "hi"
    assert len(built) == len(asks) == 1 and "hello" in asks[0].news


@pytest.mark.parametrize("most_characters", [recent.MAX_CHARACTERS, 200, 0])
@in_loop
async def test_a_request_is_what_the_journal_shows_whether_or_not_it_could_be_built_early(
    tmp_path, monkeypatch, built, most_characters
):
    monkeypatch.setattr(recent, "MAX_CHARACTERS", most_characters)
    async with open_host(write_home(tmp_path), script=script(report("completed"))) as host:
        for text in ("hello", "DELEGATE", "long " * 100, "DELEGATE"):
            await host.next_message("ada", (await host.send("ada", text)).id)
            await eventually(lambda: all(it.ended_at for it in host.turns("ada")))
    with Store(journal_folder(tmp_path)) as store:
        asked = [it for it in store.history() if it.type == "model_asked"]
        assert len(asked) == len(built) > 6
        for record, (order, request) in zip(
            asked, sorted(built, key=lambda it: it[0].flight), strict=True
        ):
            shown = Transcript.before(store, order.turn.transcript, record.seq)
            assert request.entries == tuple(shown.entries)


@in_loop
async def test_damage_that_is_met_early_fails_the_turn_and_sends_nothing(tmp_path, monkeypatch):
    def damaged(*_):
        raise Damage("seq 3", "the record is missing")

    asks = []
    monkeypatch.setattr(transcript, "harvest_input", damaged)
    async with rehearse(write_home(tmp_path), lambda ask: asks.append(ask) or say("hi")) as host:
        await host.send("ada", "hello")
        await host.settle()
        assert (asks, [it.state for it in host.turns("ada")]) == ([], ["failed"])
        assert any("the record is missing" in it.text for it in host.messages("ada"))


@pytest.mark.parametrize("is_sure", [True, False])
@in_loop
async def test_nothing_is_prepared_while_an_earlier_order_waits_for_the_lease(rig, is_sure):
    rig.send()
    order, told = rig.order(), []
    actors = SimpleNamespace(setup=rig.setup, event_bus=EventBus(), has_room=None)
    ingress = LeasedIngress(actors, SimpleNamespace(is_sure=lambda: is_sure))
    ingress.synced([Append(Commit(), [])])
    orders = [(SimpleNamespace(tell=told.append), order)]
    ingress.writing(orders, recent.Recent(rig.disk, 0), Commit(rig.disk.records()))
    await asyncio.sleep(0)
    assert [type(it) for it in told] == [Prepare] * is_sure
