"""Whatever is in the checkpoint and whatever is in the Tail, every reader sees the same."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from simulation.run import history
from support.durable_rig import DurableRig

from wakeful.core.kernel.state import State
from wakeful.core.sources.tables import SOURCES, sources_index
from wakeful.core.subjects import REGISTRY
from wakeful.store import tail
from wakeful.store.journal import DiskFull, Store
from wakeful.store.maintenance.verify import verify
from wakeful.store.memory import MemoryDisk


def assert_same(view, memory):
    assert view.last_seq() == memory.last_seq()
    for table in REGISTRY.tables.values():
        assert view.live_rows(table) == memory.live_rows(table)
        assert all(view.get(table, key) == row for key, row in memory.rows[table].items())
    assert view.index_names("", limit=10_000) == sorted(memory.indexes)
    for index, ids in memory.indexes.items():
        for after in (0, ids[len(ids) // 2]):
            for order in (False, True):
                assert view.scan(index, after, 3, order) == memory.scan(index, after, 3, order)


@pytest.mark.parametrize("seed", range(4))
def test_the_writer_a_reader_and_a_restart_agree_with_a_disk_in_memory(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(tail, "MAX_RECORDS", 90)
    records, memory = history(seed, steps=80, forgets=False).disk.facts, MemoryDisk()
    state = State(memory)
    for start in range(0, len(records), 70):
        with Store(tmp_path, writable=True) as store:
            for record in records[start : start + 70]:
                state.apply(record)
                if record.seq % 3 == 0 or record.seq % 70 == 0 or record is records[-1]:
                    memory.append(commit := state.cut())
                    store.append(commit)
            assert_same(store, memory)
        with Store(tmp_path) as reader:
            assert_same(reader, memory)
    assert verify(tmp_path) == len(records) > 90


def test_a_snapshot_stays_as_it_was_across_commits_and_checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "MAX_RECORDS", 20)
    with DurableRig(tmp_path) as rig:
        rig.event()
        with rig.store.snapshot() as view:
            before = view.last_seq(), view.live_rows(SOURCES), view.records()
            for _ in range(10):
                rig.send()
                rig.answer()
            assert (view.last_seq(), view.live_rows(SOURCES), view.records()) == before
            assert view.scan(sources_index("ada", "pending")) == [before[0]]
        assert_same(rig.store, rig.disk)


def test_with_no_room_for_a_checkpoint_the_facts_are_still_written(tmp_path, monkeypatch):
    def full(to, commit, seq):
        raise DiskFull

    monkeypatch.setattr(tail, "MAX_RECORDS", 5)
    with DurableRig(tmp_path) as rig:
        with monkeypatch.context() as patch:
            patch.setattr("wakeful.store.journal.write_checkpoint", full)
            for _ in range(10):
                rig.event()
            assert_same(rig.store, rig.disk)
        rig.event()
        with rig.store.snapshot() as view:
            assert view.checkpoint() == rig.disk.last_seq()
        assert_same(rig.store, rig.disk)


def test_a_few_facts_that_move_many_rows_bring_a_checkpoint(tmp_path, monkeypatch):
    with DurableRig(tmp_path) as rig:
        for _ in range(20):
            rig.event()
        rig.store.checkpoint()
        monkeypatch.setattr(tail, "MAX_WRITES", 20)
        rig.answer()
        with rig.store.snapshot() as view:
            assert view.checkpoint() == rig.disk.last_seq()


def test_readers_in_other_threads_each_see_one_moment_across_many_checkpoints(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(tail, "MAX_RECORDS", 7)
    is_done = threading.Event()

    def read(store):
        while not is_done.is_set():
            with store.snapshot() as view:
                admitted = [it.seq for it in view.history() if it.type == "source_admitted"]
                assert [row.id for row in view.live_rows(SOURCES)] == admitted
                assert view.scan(sources_index("ada", "pending")) == admitted

    passive = {"policy": [{"name": "all", "wake": "passive"}]}
    with DurableRig(tmp_path, ada=passive) as rig, ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, rig.store) for _ in range(3)]
        try:
            for _ in range(100):
                rig.event()
        finally:
            is_done.set()
        for reader in readers:
            reader.result()
