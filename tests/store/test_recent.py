import pytest
from simulation.run import history

from wakeful.core.kernel.state import State
from wakeful.store import recent as module
from wakeful.store.memory import MemoryDisk
from wakeful.store.recent import Recent


@pytest.mark.parametrize("seed", range(3))
def test_what_is_recent_agrees_with_the_disk_and_stays_bounded(monkeypatch, seed):
    monkeypatch.setattr(module, "MAX_RECORDS", 20)
    disk, linked = MemoryDisk(), set()
    state, recent = State(disk), Recent(disk, 0)
    for record in history(seed, steps=60, forgets=False).disk.facts:
        state.apply(record)
        if record.seq % 3:
            continue
        disk.append(commit := state.cut())
        earlier, recent = recent, recent.after(commit)
        linked.update(index for index, id in commit.links if id >= commit.records[0].seq)
        assert min(record.seq, 18) <= record.seq - recent.since <= 40
        assert recent.records(recent.since) == disk.records(recent.since)
        assert earlier.record(earlier.last_seq()) == disk.record(earlier.last_seq())
        for index in linked:
            for after in (recent.since, max(record.seq - 10, 0)):
                assert recent.scan(index, after) == disk.scan(index, after)
    assert recent.since > 40
