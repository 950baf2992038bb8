import gc

import pytest
from simulation.run import history

from wakeful.core.kernel.record import Commit, Record
from wakeful.core.kernel.state import State
from wakeful.core.turns.facts import TurnResumed
from wakeful.store import recent as module
from wakeful.store.memory import MemoryDisk
from wakeful.store.recent import Recent, Unwritten


def commits(seed):
    """Gives the disk, and each commit once it has that."""
    disk = MemoryDisk()
    state = State(disk)
    for record in history(seed, steps=60, forgets=False).disk.facts:
        state.apply(record)
        if not record.seq % 3:
            disk.append(commit := state.cut())
            yield disk, commit


def records_of(recent, after):
    found = []
    while page := recent.records(after + len(found), 7):
        found += page
    return found


@pytest.mark.parametrize("seed", range(3))
def test_what_is_recent_agrees_with_the_disk_and_stays_bounded(monkeypatch, seed):
    monkeypatch.setattr(module, "MAX_RECORDS", 20)
    recent, linked = None, set()
    for disk, commit in commits(seed):
        recent, seq = (recent or Recent(disk, 0)).after(commit), disk.last_seq()
        linked.update(index for index, id in commit.links if id >= commit.records[0].seq)
        assert min(seq, 18) <= seq - recent.since <= 40
        start = max(recent.since - 5, 0)
        assert records_of(recent, start) == disk.records(start)
        assert list(map(recent.record, range(start + 1, seq + 1))) == disk.records(start)
        for index in linked:
            listed = disk.scan(index, recent.since)
            assert recent.scan(index, newest_first=True) == listed[::-1]
            for after in (recent.since, max(seq - 10, 0)):
                assert recent.scan(index, after) == disk.scan(index, after)
                assert recent.scan(index, after, 1) == disk.scan(index, after, 1)
    assert recent.since > 40


@pytest.mark.parametrize("seed", range(3))
def test_a_commit_that_is_not_yet_written_stays_out_of_sight(monkeypatch, seed):
    monkeypatch.setattr(module, "MAX_RECORDS", 20)
    recent = None
    for disk, commit in commits(seed):
        recent = recent or Recent(disk, 0)

        def seen(it=recent, links=commit.links):
            return it.last_seq(), records_of(it, it.since), [it.scan(name) for name, _ in links]

        before, unwritten = seen(), Unwritten(recent, commit)
        recent = unwritten.recent()
        assert seen() == before
        assert unwritten.recent() is recent
        assert records_of(recent, before[0]) == commit.records


def test_links_leave_nothing_for_the_garbage_collector():
    links = [(f"transcript/#{seq}", seq) for seq in range(1, 1001)]
    commit = Commit([Record(seq, 0, 0, TurnResumed(1)) for _, seq in links], links=links)
    tracked = gc.get_objects()
    recent = Recent(MemoryDisk(), 0).after(commit)
    assert len(gc.get_objects()) - len(tracked) < 500
    assert recent.scan("transcript/#7") == [7]
