"""What a journal promises, on LMDB alone and with its log in PostgreSQL."""

import asyncio
from contextlib import ExitStack

import pytest
from support.postgres import Copies, run_sql
from support.rig import Rig, report

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.errors import Mistake
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.state import State
from wakeful.core.subjects import REGISTRY
from wakeful.gateway.upkeep.copying import copy_in_child
from wakeful.models.scripted import call
from wakeful.store.journal import Store, journal_folder
from wakeful.store.maintenance.rewrite import compact
from wakeful.store.maintenance.verify import verify

SECRET = "the secret is swordfish"


class Local:
    def __init__(self, parts, folder):
        self.home = folder / "home"
        self.store = Store(journal_folder(self.home), writable=True)
        parts.callback(lambda: self.store.close())

    def after_a_crash(self):
        self.store.close()
        self.store = Store(journal_folder(self.home), writable=True)
        return self.store

    def stored_elsewhere(self):
        return b""


class Shared:
    """After a crash another Host takes over, whose disk was empty."""

    def __init__(self, copies):
        self._copies = copies
        self._lead()

    def _lead(self):
        self.store = self._copies.leader()
        self.home = self.store.folder.parents[1]

    def after_a_crash(self):
        self._copies.depose()
        self._lead()
        return self.store

    def stored_elsewhere(self):
        return b"".join(it for (it,) in run_sql(self._copies.url, "SELECT record FROM wakeful_log"))


@pytest.fixture(params=["lmdb", "postgres"])
def journal(request, tmp_path, monkeypatch):
    with ExitStack() as parts:
        if request.param == "lmdb":
            yield Local(parts, tmp_path)
        else:
            url = request.getfixturevalue("postgres").new_url()
            yield Shared(Copies(parts, tmp_path, url, monkeypatch))


@pytest.fixture
def history(tmp_path):
    rig = Rig(tmp_path / "rig")
    rig.send("nul \0, é and 🦉", key="owner/1")
    rig.answer("long " * 50_000)
    rig.secret = rig.send(SECRET)
    rig.answer("noted")
    job = rig.delegate()
    rig.answer(report("progress"), job)
    rig.answer(call("shell", command="make"), job)
    return rig


def next_commit(rig, store, size):
    state = State(store)
    for record in rig.disk.records(state.seq, size):
        state.apply(record)
    return state.cut()


def write(rig, store, size=7):
    while (commit := next_commit(rig, store, size)).records:
        store.append(commit)


def assert_same(rig, store):
    assert list(store.history()) == list(rig.disk.history())
    for table in REGISTRY.tables.values():
        assert store.live_rows(table) == sorted(rig.disk.live_rows(table), key=lambda it: it.id)


@pytest.mark.parametrize("size", [1, 1000])
def test_what_was_appended_is_there_after_a_crash_and_can_be_added_to(journal, history, size):
    write(history, journal.store, size)
    assert_same(history, journal.store)
    assert_same(history, journal.after_a_crash())
    history.send("more")
    write(history, journal.store)
    assert_same(history, journal.after_a_crash())
    journal.store.close()
    assert verify(journal.store.folder) == history.disk.last_seq()


def test_an_append_that_leaves_a_gap_is_refused_and_writes_nothing(journal, history):
    journal.store.append(next_commit(history, journal.store, 3))
    commit = next_commit(history, journal.store, 3)
    del commit.records[0]
    with pytest.raises(Mistake, match="should end at"):
        journal.store.append(commit)
    assert journal.after_a_crash().last_seq() == 3


def test_a_snapshot_keeps_its_moment(journal, history):
    journal.store.append(next_commit(history, journal.store, 3))
    with journal.store.snapshot() as reader:
        write(history, journal.store)
        assert [it.seq for it in reader.records()] == [1, 2, 3]


def test_erased_text_is_gone_from_every_place_and_the_history_stays_whole(journal, history):
    write(history, journal.store)
    history.do(ForgetSource(history.secret.id, by=THE_OWNER))
    write(history, journal.store)
    assert SECRET.encode() not in journal.stored_elsewhere()
    assert_same(history, journal.after_a_crash())
    journal.store.close()
    assert compact(journal.home).facts == history.disk.last_seq()
    assert SECRET.encode() not in (journal.store.folder / "data.mdb").read_bytes()


def test_text_that_its_own_commit_erases_is_never_stored(journal, history):
    seq = int(history.secret.id.removeprefix("src_"))
    secret = history.disk.record(seq)
    history.do(ForgetSource(history.secret.id, by=THE_OWNER))
    commit = next_commit(history, journal.store, 1000)
    commit.records[seq - 1] = secret
    journal.store.append(commit)
    assert SECRET.encode() not in journal.stored_elsewhere()
    assert journal.after_a_crash().record(seq).erased


def test_it_goes_on_in_a_compacted_file(journal, history, tmp_path):
    journal.store.append(next_commit(history, journal.store, 5))
    (tmp_path / "copy").mkdir()
    asyncio.run(copy_in_child("copy", journal.home, tmp_path / "copy"))
    journal.store.append(next_commit(history, journal.store, 5))
    assert journal.store.adopt(tmp_path / "copy" / "data.mdb") is None
    write(history, journal.store)
    assert_same(history, journal.after_a_crash())
