"""A request is built while its commit is written, and is sent only after that."""

import asyncio
import gc
import threading
import weakref
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from support.daemon import script
from support.hosting import eventually, in_loop
from support.rig import MODEL, report, write_home

from wakeful.actors import runner
from wakeful.actors.event_bus import EventBus
from wakeful.actors.messages import Append, Prepare
from wakeful.actors.orchestrator import IDLE_TRANSCRIPTS
from wakeful.actors.replicated import LeasedIngress
from wakeful.core.errors import Damage
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.record import Commit
from wakeful.core.prompt import Answer
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.core.transcripts import transcript
from wakeful.core.transcripts.rows import cuts_index
from wakeful.core.transcripts.transcript import Transcript
from wakeful.embed import open_host, rehearse
from wakeful.models.scripted import call, say
from wakeful.store import recent
from wakeful.store.journal import Store, journal_folder

OK = say("ok")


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
        append(store, commit, lambda left: (on_wait and on_wait(left), release.wait(60)))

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
            assert list(request.entries) == shown.entries


@in_loop
async def test_a_transcript_that_a_summary_rewrites_is_read_from_the_disk(tmp_path, monkeypatch):
    scan, sent = recent.Recent.scan, []
    monkeypatch.setattr(
        recent.Recent,
        "scan",
        lambda it, index, *rest, **more: (
            [] if index.startswith(cuts_index("")) else scan(it, index, *rest, **more)
        ),
    )

    def model(ask):
        if not ask.tools:
            return say("the summary")
        if not ask.from_assignment:
            return (
                call("create_assignment", title="a", instructions="b") if "GO" in ask.news else OK
            )
        sent.append([it.text.startswith(transcript.SUMMARY_HEAD) for it in ask.request.entries])
        if any(sent[-1]):
            return OK
        return Answer("x" * 6000, report("progress", summary=str(len(sent))).calls)

    home = write_home(tmp_path, {"models": {"default": MODEL | {"context_tokens": 20_000}}})
    async with rehearse(home, model) as host:
        await host.send("ada", "GO")
        await host.settle()
    assert {it.index(True) for it in sent if any(it)} == {0}


@in_loop
async def test_damage_that_is_met_early_is_never_skipped(tmp_path, monkeypatch):
    harvest_input, asks, turns = transcript.harvest_input, [], []

    def damaged(reader, harvest, at):
        turns.append(harvest.turn)
        if harvest.turn == turns[0]:
            raise Damage("seq 3", "the record is missing")
        return harvest_input(reader, harvest, at)

    monkeypatch.setattr(transcript, "harvest_input", damaged)
    async with rehearse(write_home(tmp_path), lambda ask: asks.append(ask) or OK) as host:
        for _ in range(2):
            await host.send("ada", "hello")
            await host.settle()
        assert (asks, [it.state for it in host.turns("ada")]) == ([], ["failed", "failed"])
        assert any("the record is missing" in it.text for it in host.messages("ada"))


@in_loop
async def test_the_transcripts_of_prepared_calls_stay_in_memory(tmp_path, monkeypatch):
    made, make, count, kept = weakref.WeakSet(), Transcript.__init__, IDLE_TRANSCRIPTS + 4, []
    monkeypatch.setattr(Transcript, "__init__", lambda it, name: made.add(it) or make(it, name))
    home = write_home(tmp_path, ada={"limits": {"parallel_turns": count}})
    origins = [Origin("ada", f"talk-{n}", "message", "human", "owner") for n in range(count)]
    async with rehearse(home, lambda ask: kept.append(len(made)) or OK) as host:
        await asyncio.gather(*(host._submit(Admit(it, "hi", by=THE_OWNER)) for it in origins))
        await host.settle()
    assert kept[0] == count


@pytest.mark.parametrize("is_sure", [True, False])
@in_loop
async def test_nothing_is_prepared_while_an_earlier_order_waits_for_the_lease(rig, is_sure):
    rig.send()
    order, told = rig.order(), []
    actors = SimpleNamespace(setup=rig.setup, event_bus=EventBus(), has_room=None)
    ingress = LeasedIngress(actors, SimpleNamespace(is_sure=lambda: is_sure))
    ingress.synced([Append(Commit(), [])])
    orders = [(SimpleNamespace(tell=told.append), order)]
    unwritten = recent.Unwritten(recent.Recent(rig.disk, 0), Commit(rig.disk.records()))
    ingress.writing(orders, unwritten)
    await asyncio.sleep(0)
    assert [type(it) for it in told] == [Prepare] * is_sure


def test_a_cycle_through_an_order_is_collected(rig):
    """A tool can lead to its Host, and the error that ended the Host can lead to an order."""

    def tool():
        pass

    rig.send()
    order = rig.order()
    order = replace(order, kit=replace(order.kit, tools={"tool": tool}))
    tool.leads_to = Prepare(order, recent.Recent(rig.disk, 0))
    left = weakref.ref(tool)
    del tool, order
    gc.collect()
    assert left() is None
