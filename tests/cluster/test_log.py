"""The log in PostgreSQL, in this process: the fence, lost answers, moving, and bad starts."""

import asyncio
import shutil
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest
from support.daemon import until
from support.durable_rig import small_journal
from support.postgres import run_sql
from support.rig import write_home
from support.servers.link import Link

from wakeful.actors.event_bus import EventBus
from wakeful.actors.messages import Append
from wakeful.actors.replicated import LeasedIngress
from wakeful.core.erasure.facts import Swept
from wakeful.core.errors import Mistake
from wakeful.core.kernel.record import Commit, Record
from wakeful.core.kernel.state import State
from wakeful.core.settings.journal import JournalSettings
from wakeful.gateway.cluster import joining
from wakeful.host import Host, load
from wakeful.store import codec
from wakeful.store.journal import Deposed, Store, journal_folder
from wakeful.store.postgres.database import Database
from wakeful.store.postgres.lease import SURE_SECONDS
from wakeful.store.postgres.local_copy import Outdated
from wakeful.store.postgres.log import Candidate
from wakeful.store.postgres.move import move_in, move_out

SETTINGS = JournalSettings("JOURNAL_URL")


def append(store, name="a sweep"):
    state = State(store)
    state.apply(Record(state.seq + 1, 1.0, 0, Swept(name, 0)))
    store.append(state.cut())


def seqs(copies):
    return [seq for (seq,) in run_sql(copies.url, "SELECT seq FROM wakeful_log ORDER BY seq")]


def join(home, name="default", **bots):
    write_home(home, {"journal": {"postgres_env": "JOURNAL_URL", "name": name}}, **bots)
    with joining.opened(load(home)) as (_, _, token):
        return token


def test_a_deposed_leader_cannot_append_though_it_expects_the_right_seq(copies):
    old = copies.leader()
    append(old)
    copies.depose()
    new = copies.leader()
    with pytest.raises(Deposed):
        append(old)
    assert (old.last_seq(), seqs(copies)) == (1, [1])
    append(new)
    assert seqs(copies) == [1, 2]


def test_an_answer_that_writes_nothing_waits_for_the_lease(copies, rig):
    lease = copies.leader().lease

    async def is_answered():
        actors = SimpleNamespace(setup=rig.setup, event_bus=EventBus(), has_room=None)
        ingress, reply = LeasedIngress(actors, lease), asyncio.Future()
        lease.renewed_at -= SURE_SECONDS
        ingress.synced([Append(Commit(), [(reply, "yes")])])
        await asyncio.sleep(0)
        assert not reply.done()
        while not (lease.is_sure() or lease.ended):
            lease.renew()
        ingress.release()
        return reply.done()

    assert asyncio.run(is_answered())
    copies.depose()
    assert not asyncio.run(is_answered())


def test_a_commit_whose_answer_is_lost_is_read_back_and_written_once(copies, postgres, monkeypatch):
    with closing(Link(postgres.port)) as link:
        monkeypatch.setenv("JOURNAL_URL", copies.url.replace(f":{postgres.port}", f":{link.port}"))
        store = copies.leader()
        link.lose_answer_to(b"in doubt")
        append(store, "in doubt")
        append(store)
        assert (link.answers_lost, store.last_seq(), seqs(copies)) == (1, 2, [1, 2])


def test_a_leader_that_froze_before_its_commit_does_not_keep_the_next_out(copies):
    append(copies.leader())
    log = copies.standby().log
    run_sql(copies.url, "UPDATE wakeful_homes SET renewed_at = now() - interval '1 hour'")
    with closing(psycopg.connect(copies.url)) as frozen:
        frozen.execute("UPDATE wakeful_homes SET last_seq = 2")
        assert until(lambda: log.take_over(1, Candidate("", "", "", []))) == (2, 1)


def test_homes_in_one_database_each_have_their_own_log_and_leader(copies):
    one, other = copies.leader("one"), copies.leader("other")
    append(one, "of one")
    append(other, "of the other")
    append(one)
    assert [it.fact.sweep for it in copies.standby("other").history()] == ["of the other"]
    assert copies.standby("one").last_seq() == 2


@pytest.mark.parametrize("fact", [["swept", "x", 0, "a new field"], ["a_new_kind", 1]])
def test_a_copy_takes_no_fact_of_a_newer_wakeful(copies, fact):
    body = codec._encode((1, 1.0, 0, fact, codec.FORMAT_VERSION))
    copies.leader().lease.append(0, [codec._HEAD.pack(codec.crc32(body), len(body), 0) + body], {})
    with pytest.raises(Outdated, match="upgrade this Host"):
        copies.standby()


def test_a_journal_moves_in_and_out_whole(copies, tmp_path):
    home, other = tmp_path / "home", tmp_path / "other"
    facts = list(small_journal(home).disk.history())
    with pytest.raises(Mistake, match="journal move postgres"):
        join(home)
    assert move_in(home, SETTINGS) == len(facts)
    with pytest.raises(Mistake, match="already in"):
        move_in(home, SETTINGS)
    assert join(home) == join(other) == (other / "data" / "token").read_text()

    async def start_alone():
        async with Host(load(write_home(home))).running(listen=False):
            pass

    with pytest.raises(Mistake, match="journal move local"):
        asyncio.run(start_alone())
    assert move_out(other, SETTINGS) == len(facts)
    with Store(journal_folder(other)) as store:
        assert list(store.history()) == facts
    assert seqs(copies) == []
    with pytest.raises(Mistake, match="moved out"):
        join(home)
    assert move_in(other, SETTINGS) == len(facts)
    join(home)


def test_another_homes_journal_or_a_restored_database_is_refused(copies, tmp_path):
    ours = copies.leader()
    append(ours)
    append(ours)
    small_journal(tmp_path / "with a history")
    with pytest.raises(Mistake, match="is another home's"):
        join(tmp_path / "with a history")
    with pytest.raises(Mistake, match="another home's, whose bots are ada"):
        join(tmp_path / "new", bob={})
    shutil.copytree(ours.folder, journal_folder(tmp_path / "ahead"))
    run_sql(copies.url, "DELETE FROM wakeful_log WHERE seq = 2")
    run_sql(copies.url, "UPDATE wakeful_homes SET last_seq = 1")
    with pytest.raises(Mistake, match="was the database restored"):
        join(tmp_path / "ahead")


def test_a_host_with_another_token_than_the_leaders_is_refused(copies, tmp_path):
    copies.leader()
    with pytest.raises(Mistake, match="has another token"):
        join(tmp_path / "home")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("", "JOURNAL_URL is not set"),
        ("mysql://me:hunter2@127.0.0.1/x", "not a PostgreSQL URL"),
        ("postgresql://me:hunter2@127.0.0.1:{closed}/x", "Connection refused"),
        ("postgresql://postgres:hunter2@127.0.0.1:{port}/absent", '"absent" does not exist'),
        ("postgresql://postgres:x@hunter2@127.0.0.1:{port}/postgres", "more than one @"),
    ],
)
def test_a_wrong_url_is_named_without_its_password(postgres, tmp_path, monkeypatch, url, words):
    with closing(Link(postgres.port)) as link:
        pass
    monkeypatch.setenv("JOURNAL_URL", url.format(port=postgres.port, closed=link.port))
    with pytest.raises(Mistake, match=words) as raised:
        join(tmp_path / "home")
    assert "hunter2" not in str(raised.value)


def test_a_database_must_be_able_to_hold_any_text(postgres, tmp_path, monkeypatch):
    for encoding in ("sql_ascii", "latin1"):
        made = f"CREATE DATABASE {encoding} ENCODING {encoding} TEMPLATE template0"
        run_sql(postgres.url(), made)
    monkeypatch.setenv("JOURNAL_URL", postgres.url("sql_ascii"))
    join(tmp_path / "home")
    with Database(JournalSettings("JOURNAL_URL")) as database:
        assert database.run("SELECT %(name)s::text", {"name": "茶"}) == [("茶",)]
    monkeypatch.setenv("JOURNAL_URL", postgres.url("latin1"))
    with pytest.raises(Mistake, match="has the encoding LATIN1"):
        join(tmp_path / "other")


def test_a_missing_right_is_named(copies, tmp_path, monkeypatch):
    name = copies.url.rpartition("%3D")[2]
    run_sql(copies.url, f"CREATE USER {name}; GRANT USAGE ON SCHEMA {name} TO {name}")
    limited = copies.url.replace("postgres@", f"{name}@")
    monkeypatch.setenv("JOURNAL_URL", limited)
    with pytest.raises(Mistake, match="lacks a right: permission denied for schema"):
        join(tmp_path / "home")
    monkeypatch.setenv("JOURNAL_URL", copies.url)
    join(tmp_path / "home")
    monkeypatch.setenv("JOURNAL_URL", limited)
    tables = f"ON ALL TABLES IN SCHEMA {name} TO {name}"
    run_sql(copies.url, f"GRANT SELECT, INSERT, UPDATE {tables}")
    with pytest.raises(Mistake, match="DELETE on wakeful_log"):
        join(tmp_path / "home")
    run_sql(copies.url, f"GRANT DELETE {tables}")
    join(tmp_path / "home", name="another")
