import asyncio
import gc
import threading
import weakref
from contextlib import asynccontextmanager

import msgspec
import pykka
import pytest
from support.daemon import script
from support.hosting import eventually, in_loop
from support.rig import MODEL, report, write_home

from wakeful.actors import inbox, messages, supervisor, system
from wakeful.actors.assignment import AssignmentActor
from wakeful.actors.inbox import MAX_WAIT_SECONDS, InboxActor
from wakeful.actors.journal import RETRY_SECONDS, JournalActor
from wakeful.actors.orchestrator import OrchestratorActor
from wakeful.actors.policy import PolicyActor
from wakeful.actors.runner import Runner
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import ModelError
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns import endings
from wakeful.core.turns.effects import Order
from wakeful.core.turns.tables import TURNS
from wakeful.embed import Embedded, open_host, rehearse
from wakeful.host import Host, load
from wakeful.models.scripted import ScriptedModel, call, say
from wakeful.store import tail
from wakeful.store.journal import DiskFull, Store, journal_folder
from wakeful.store.maintenance.verify import verify


@asynccontextmanager
async def hosted(path, connect):
    async with Host(load(path), connect=connect).running(listen=False) as site:
        yield site, Embedded(site)


def runners():
    return pykka.ActorRegistry.get_by_class(Runner)


@in_loop
async def test_nothing_leaves_before_its_commit_and_those_who_wait_share_one(tmp_path, monkeypatch):
    append, release, commits, asks = Store.append, threading.Event(), [], []

    def slow(store, commit, on_wait):
        commits.append(len(commit.records))
        release.wait(60)
        append(store, commit, on_wait)

    async with open_host(
        write_home(tmp_path), script=lambda ask: asks.append(ask) or say("hi")
    ) as host:
        monkeypatch.setattr(Store, "append", slow)
        first = host.send("ada", "first")
        await eventually(lambda: commits)
        others = asyncio.gather(*(host.event("ada", "ci", str(n)) for n in range(15)))
        await asyncio.wait([first, others], timeout=0.2)
        assert (first.done(), others.done(), asks, host.inbox("ada")) == (False, False, [], [])
        release.set()
        await others
        assert commits[1] >= 15


@pytest.mark.parametrize("has_room", [True, False])
@in_loop
async def test_a_commit_is_answered_without_waiting_for_the_checkpoint_after_it(
    tmp_path, monkeypatch, has_room
):
    checkpoint, release, tried = Store.checkpoint, threading.Event(), []

    def slow(store, on_wait=None):
        tried.append(store.last_seq())
        if on_wait and any(it.type == "source_admitted" for it in store.history()):
            checkpoint(store, lambda left: (on_wait(left), release.wait(60)))

    def full(to, changes, seq):
        raise DiskFull

    async with hosted(write_home(tmp_path), lambda _: ScriptedModel(script())) as (site, host):
        monkeypatch.setattr(tail, "NEARLY_FULL", 0)
        monkeypatch.setattr(Store, "checkpoint", slow)
        if not has_room:
            monkeypatch.setattr("wakeful.store.journal.write_checkpoint", full)
        try:
            source = await asyncio.wait_for(host.send("ada", "hello"), 30)
            assert tried and [it.id for it in host.inbox("ada")] == [source.id]
        finally:
            release.set()
        assert (await host.next_message("ada", source.id)).text == "noted"
        with site.disk.snapshot() as reader:
            assert (reader.checkpoint() > 0) == has_room
    assert verify(journal_folder(tmp_path)) == tried[-1]


@in_loop
async def test_an_idle_bot_costs_no_actor(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 0.01)
    play, seen = script(call("shell", command="true")), set()

    def watching(ask):
        seen.update(it.actor_class.__name__ for it in runners())
        return play(ask)

    async with rehearse(write_home(tmp_path), watching) as host:
        await host.send("ada", "DELEGATE")
        await host.settle()
        assert host.approvals() and seen == {"OrchestratorActor", "AssignmentActor"}
        await eventually(lambda: not runners())


@in_loop
async def test_a_stopped_actor_frees_its_transcripts_without_a_collection(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 0.01)
    made, make = [], Transcript.__init__
    monkeypatch.setattr(
        Transcript, "__init__", lambda it, name: made.append(weakref.ref(it)) or make(it, name)
    )
    gc.disable()
    try:
        async with rehearse(write_home(tmp_path), script(report("completed"), say("bye"))) as host:
            await host.send("ada", "DELEGATE")
            await host.settle()
            await eventually(lambda: len(made) >= 2 and not any(it() for it in made))
    finally:
        gc.enable()


@in_loop
async def test_each_assignment_has_an_actor_of_its_own_and_the_bot_has_one(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 3600)
    served, receive = set(), Runner.on_receive

    def noting(actor, message):
        if isinstance(message, Order):
            served.add((actor.actor_urn, type(actor), message.turn.assignment))
        receive(actor, message)

    monkeypatch.setattr(Runner, "on_receive", noting)
    async with rehearse(write_home(tmp_path), script(report("completed"))) as host:
        for _ in range(3):
            await host.send("ada", "DELEGATE")
            await host.settle()
    urns, kinds, assignments = zip(*served, strict=True)
    assert len(set(urns)) == len(set(assignments)) == len(served) == 4
    assert (kinds.count(OrchestratorActor), kinds.count(AssignmentActor)) == (1, 3)


@pytest.mark.parametrize("large_records", [1, inbox.LARGE_COMMIT_RECORDS])
@in_loop
async def test_an_assignments_actor_stops_with_its_turn(tmp_path, monkeypatch, large_records):
    monkeypatch.setattr(inbox, "LARGE_COMMIT_RECORDS", large_records)
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 3600)
    async with rehearse(write_home(tmp_path), script(report("completed"))) as host:
        await host.send("ada", "DELEGATE")
        await host.settle()
        await eventually(lambda: [it.actor_class for it in runners()] == [OrchestratorActor])


@in_loop
async def test_a_host_that_stops_before_it_has_tidied_leaves_no_actor(tmp_path, monkeypatch):
    monkeypatch.setattr(InboxActor, "_tidy", lambda inbox: None)
    async with rehearse(write_home(tmp_path), script(report("completed"))) as host:
        await host.send("ada", "DELEGATE")
        await host.settle()
        assert AssignmentActor in [it.actor_class for it in runners()]
    assert pykka.ActorRegistry.get_all() == []


@in_loop
async def test_memory_is_freed_even_if_every_commit_is_large(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "LARGE_COMMIT_RECORDS", 1)
    worlds, make = [], system.Engine
    monkeypatch.setattr(
        system, "Engine", lambda *given: worlds.append((engine := make(*given)).world) or engine
    )
    async with open_host(write_home(tmp_path), script=script()) as host:
        for _ in range(10):
            await host.next_message("ada", (await host.send("ada", "hello")).id)
        assert len(worlds[0].memory[TURNS]) <= 2


@in_loop
async def test_every_message_is_a_frozen_struct_that_its_receiver_leaves_alone(
    tmp_path, monkeypatch
):
    received = []

    def noting(receive):
        def on_receive(actor, message):
            parts = getattr(message, "submissions", ())
            received.append((message, [it.change for it in parts]))
            receive(actor, message)

        return on_receive

    for actor in (PolicyActor, InboxActor, JournalActor, Runner):
        monkeypatch.setattr(actor, "on_receive", noting(actor.on_receive))
    model = ScriptedModel(script(report("completed")))
    async with hosted(write_home(tmp_path), lambda _: model) as (site, host):
        await site.actors.configure(site.actors.setup)
        await host.next_message("ada", (await host.send("ada", "DELEGATE")).id)
    kinds = {type(message) for message, _ in received}
    assert kinds >= {messages.Classify, messages.UseHome, messages.Decide, messages.Append}
    for kind in (*kinds, messages.Submission):
        assert issubclass(kind, msgspec.Struct) and kind.__struct_config__.frozen
    for message, changes in received:
        assert [it.change for it in getattr(message, "submissions", ())] == changes


@in_loop
async def test_a_host_that_stops_in_mid_call_leaves_no_actor(tmp_path):
    home = write_home(tmp_path, {"shutdown_seconds": 0.01})
    async with open_host(home, script=lambda ask: asyncio.Future()) as host:
        await host.send("ada", "hello")
        await eventually(runners)
    assert pykka.ActorRegistry.get_all() == []


@in_loop
async def test_a_timer_set_after_a_later_one_fires_at_its_own_time(tmp_path):
    rules = [
        {"name": name, "match": {"topic": name}, "wake": "digest", "after": {"seconds": seconds}}
        for name, seconds in (("slow", 3600), ("quick", 0.05))
    ]
    async with open_host(write_home(tmp_path, ada={"policy": rules}), script=script()) as host:
        await host.event("ada", "slow", "later")
        source = await host.event("ada", "quick", "sooner")
        await asyncio.wait_for(host.next_message("ada", source.id), MAX_WAIT_SECONDS / 2)
        assert host.turns("ada")[0].woke_by == [source.id]


@pytest.mark.parametrize(("crashes", "state"), [(1, "succeeded"), (100, "failed")])
@in_loop
async def test_a_crashed_orchestrator_is_rebuilt_and_costs_its_turn_at_most(
    tmp_path, monkeypatch, crashes, state
):
    left = iter(range(crashes))

    def buggy(self, order, transcript):
        if order.turn.bot == "ada" and order.turn.number == 1 and next(left, None) is not None:
            raise ZeroDivisionError

    monkeypatch.setattr(OrchestratorActor, "notes_for", buggy)
    async with rehearse(write_home(tmp_path, ada={}, bob={}), script()) as host:
        for bot in ("ada", "bob", "ada"):
            await host.send(bot, "hello")
            await host.settle()
        assert [it.state for it in host.turns("ada")] == [state, "succeeded"]
        assert [it.state for it in host.turns("bob")] == ["succeeded"]


@in_loop
async def test_a_bug_in_a_rule_or_a_provider_costs_one_turn_and_shows_no_secret(
    tmp_path, monkeypatch
):
    def buggy(*_):
        raise KeyError("sk-secret")

    answers = iter([buggy, lambda: say("lost"), lambda: say("fine")])
    async with open_host(write_home(tmp_path), script=lambda ask: next(answers)()) as host:
        for close in (endings.close, buggy, endings.close):
            monkeypatch.setattr(endings, "close", close)
            await host.next_message("ada", (await host.send("ada", "hello")).id)
        assert [it.state for it in host.turns("ada")] == ["failed", "failed", "succeeded"]
        assert not any("sk-secret" in it.text for it in host.messages("ada"))


@in_loop
async def test_rule_26_a_full_disk_refuses_sources_and_takes_no_step(tmp_path, monkeypatch):
    append, asks, answer = Store.append, [], asyncio.Event()

    def full(store, commit, *_):
        raise DiskFull("No space left on device")

    async def model(ask):
        asks.append(ask)
        await answer.wait()
        return say("done") if ask.results else call("list_assignments")

    async with hosted(write_home(tmp_path), lambda _: ScriptedModel(model)) as (site, host):
        source = await host.send("ada", "hello")
        monkeypatch.setattr(Store, "append", full)
        answer.set()
        await eventually(lambda: not site.actors.has_room())
        with pytest.raises(Refusal, match="disk is full"):
            await host.send("ada", "refused")
        assert len(asks) == 1
        monkeypatch.setattr(Store, "append", append)
        assert (await host.next_message("ada", source.id)).text == "done"
        assert [it.text for it in host.inbox("ada")] == ["hello"]


@in_loop
async def test_any_other_store_error_is_the_death_of_the_host(tmp_path, monkeypatch):
    def broken(store, commit, *_):
        raise OSError("the disk is on fire")

    async with hosted(write_home(tmp_path), lambda _: ScriptedModel(script())) as (site, host):
        monkeypatch.setattr(Store, "append", broken)
        sent = host.send("ada", "hello")
        assert "on fire" in str(await site.actors.death)
    with pytest.raises(Refusal, match="same idempotency key"):
        await sent


@in_loop
async def test_a_flood_of_events_fills_its_own_lane_and_no_other(tmp_path):
    async with open_host(
        write_home(tmp_path, {"door": {"max_in_flight": 10}}), script=script()
    ) as host:
        waiting = [host.event("ada", "ci", "x") for _ in range(10)]
        with pytest.raises(Refusal, match="already waiting"):
            host.event("ada", "ci", "x")
        await asyncio.gather(host.send("ada", "hello"), *waiting)
        await host.event("ada", "ci", "x")


@in_loop
async def test_each_role_has_its_model_and_falls_back_in_order(tmp_path):
    used = []

    def connect(settings):
        def answer(ask):
            used.append((settings.model, ask.from_assignment))
            if settings.model == "down":
                raise ModelError("passing", "down")
            return script(report("blocked", expects_reply=True))(ask)

        return ScriptedModel(answer)

    models = {name: MODEL | {"model": name} for name in ("down", "spare", "cheap")}
    profile = {"model": ["down", "spare"], "models": {"worker": "cheap"}}
    async with hosted(write_home(tmp_path, {"models": models}, ada=profile), connect) as (_, host):
        await host.send("ada", "DELEGATE")
        await eventually(lambda: len(host.inbox("ada", "handled")) == 2)
    assert used[:2] == [("down", False), ("spare", False)]
    assert set(used) == {("down", False), ("spare", False), ("cheap", True)}


@in_loop
async def test_a_stop_on_a_full_disk_lets_out_nothing_that_was_not_written(tmp_path, monkeypatch):
    asks = []

    def full(store, commit, *_):
        raise DiskFull("No space left on device")

    model = ScriptedModel(lambda ask: asks.append(ask) or say("hi"))
    monkeypatch.setattr(system, "LAST_COMMIT_SECONDS", 0.5)
    async with hosted(write_home(tmp_path), lambda _: model) as (site, host):
        with monkeypatch.context() as patch:
            patch.setattr(Store, "append", full)
            message = Admit(Origin("ada", "dm", "message", "human", "owner"), "hello", by=THE_OWNER)
            first = site.ingress.ask(message, "key")
            await eventually(lambda: not site.actors.has_room())
            # It writes nothing, and its answer rests on the first one's commit.
            repeated = site.ingress.ask(message, "key")
            site.ingress.is_open = False
            await asyncio.wait([first, repeated], timeout=3 * RETRY_SECONDS)
        # Room that comes now must not let a later commit past the one that was dropped.
    assert (first.done(), repeated.done(), asks) == (False, False, [])
    async with open_host(tmp_path, script=script()) as host:
        assert host.inbox("ada") == []
