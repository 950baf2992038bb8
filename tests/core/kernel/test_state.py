"""What the Inbox reads through the changes that are not yet on disk."""

import random

import pytest
from simulation.run import history

from wakeful.core.erasure.facts import TextErased
from wakeful.core.kernel import unsynced
from wakeful.core.kernel.record import Record, index_changes
from wakeful.core.kernel.state import State
from wakeful.core.sources.facts import SourceAdmitted
from wakeful.core.sources.rows import Origin, Verdict
from wakeful.core.sources.tables import sources_index
from wakeful.store.memory import MemoryDisk

EVENT = SourceAdmitted(Origin("ada", "dm", "event", "external", "ci"), Verdict("now", "r"), 1, ())


def apply(state, fact, text=""):
    state.apply(Record(state.seq + 1, 0, 0, fact, text))


@pytest.mark.parametrize("seed", range(3))
def test_scans_agree_with_a_disk_through_roll_backs_cuts_and_syncs(seed):
    chance, disk, ahead = random.Random(seed), MemoryDisk(), MemoryDisk()
    state, eager, cut = State(disk), State(ahead), []
    for record in history(seed, steps=40, forgets=False).disk.facts:
        if chance.random() < 0.2:
            mark = state.mark()
            apply(state, EVENT)
            assert state.seq in state.scan(sources_index("ada", "pending"))
            state.roll_back(mark)
        state.apply(record)
        eager.apply(record)
        ahead.append(eager.cut())
        if chance.random() < 0.2:
            cut.append(state.cut())
        if cut and chance.random() < 0.15:
            disk.append(cut.pop(0))
            state.synced(disk.last_seq())
        for index in {*disk.indexes, *ahead.indexes}:
            assert state.scan(index) == ahead.scan(index)


def test_a_change_that_scans_after_each_write_looks_at_each_write_once(monkeypatch):
    state, looks = State(MemoryDisk()), []
    monkeypatch.setattr(
        unsynced, "index_changes", lambda *write: looks.append(1) or index_changes(*write)
    )
    for _ in range(200):
        apply(state, EVENT)
        assert state.scan(sources_index("ada", "pending"), 0, 1, newest_first=True) == [state.seq]
    assert len(looks) == 200


def test_rolling_back_an_erasure_brings_back_only_the_text_that_it_took():
    state = State(MemoryDisk())
    for text in ("first", "second"):
        apply(state, EVENT, text)
    apply(state, TextErased((1,), (), "owner"))
    mark = state.mark()
    apply(state, TextErased((1, 2), (), "owner"))
    assert [state.record(seq).text for seq in (1, 2)] == ["", ""]
    state.roll_back(mark)
    assert [state.record(seq).text for seq in (1, 2)] == ["", "second"]
