import importlib
import pkgutil

import pytest
from support.durable_rig import DurableRig

from wakeful import core
from wakeful.core.bots.facts import PauseSet
from wakeful.core.erasure.facts import TextErased
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.readback import UnreadableFact
from wakeful.core.kernel.record import Commit, Fact, Record
from wakeful.core.kernel.table import Table
from wakeful.core.kernel.world import Change
from wakeful.core.lifecycle.rows import host_row
from wakeful.core.prompt import Usage
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit
from wakeful.core.subjects import REGISTRY
from wakeful.core.transcripts.facts import SummaryFailed
from wakeful.store.journal import Store
from wakeful.store.maintenance.verify import verify

PAUSE = PauseSet("", True, "owner")


class Stranger(PauseSet, frozen=True, tag=None):
    """It has no tag, so that other tests do not take it for a kind of Fact."""


class Emit(Change, frozen=True):
    fact: Fact
    text: str = ""

    def decide(self, world):
        world.emit(PAUSE)
        world.emit(self.fact, self.text)


UNREADABLE = {
    "unregistered": Emit(Stranger("", True, "owner")),
    "wrong type": Emit(PauseSet("", True, None)),
    "no such type": Emit(PauseSet("", True, object())),
    "huge number": Emit(TextErased((2**64,), (), "owner")),
    "surrogate in a field": Emit(PauseSet("", True, "\ud800")),
    "surrogate in the text": Emit(PAUSE, "é\ud800"),
    "bytes for text": Emit(PAUSE, b"text"),
    "no such word": Admit(Origin("ada", "dm", "event", "nobody", "ci"), "hello", by=THE_OWNER),
}


@pytest.mark.parametrize("change", UNREADABLE.values(), ids=UNREADABLE)
def test_a_fact_that_could_not_be_read_back_costs_only_its_change(tmp_path, change):
    with DurableRig(tmp_path) as rig:
        before = rig.engine.world.seq
        assert isinstance(rig.engine.decide(change, rig.now), UnreadableFact)
        assert (rig.engine.world.seq, host_row(rig.engine.world).paused) == (before, False)
        rig.engine.faults.clear()
        rig.send("héllo")
        rig.answer("hi")
    assert rig.said() == ["hi"]
    assert verify(rig.folder) == len(rig.disk.facts)


class Spend(Change, frozen=True):
    turn: int

    def decide(self, world):
        world.emit(SummaryFailed(self.turn, "default", Usage(2**63), 0))


@pytest.mark.parametrize(
    ("second", "seconds"), [("ada", 0), ("bob", 0), ("ada", 86400)], ids=["all", "host", "turn"]
)
def test_facts_that_add_up_to_a_row_that_cannot_be_stored_are_refused(tmp_path, second, seconds):
    with DurableRig(tmp_path, ada={}, bob={}) as rig:
        turns = {}
        for bot in ("ada", "bob"):
            rig.send(bot=bot)
            turns[bot] = max(rig.engine.world.flights)
        assert rig.engine.decide(Spend(turns["ada"]), rig.now) is None
        rig.now += seconds
        assert isinstance(rig.engine.decide(Spend(turns[second]), rig.now), UnreadableFact)
        rig.engine.faults.clear()
        rig.send()
    assert verify(rig.folder) == len(rig.disk.facts)


def test_the_store_itself_refuses_an_unregistered_fact(journal):
    last = len(journal.disk.facts)
    with Store(journal.folder, writable=True) as store, pytest.raises(UnreadableFact):
        store.append(Commit([Record(last + 1, 0.0, 0, Stranger("", True, "owner"))]))
    assert verify(journal.folder) == last


def test_the_subjects_register_every_fact_and_table_of_the_core():
    found = set()
    for module in pkgutil.walk_packages(core.__path__, "wakeful.core."):
        for it in vars(importlib.import_module(module.name)).values():
            is_fact = isinstance(it, type) and issubclass(it, Fact) and it.__struct_config__.tag
            if is_fact or isinstance(it, Table):
                found.add(it)
    assert found == {*REGISTRY.facts, *REGISTRY.tables.values()}


def test_a_fact_that_names_no_owner_for_its_text_cannot_bring_any(rig):
    with pytest.raises(UnreadableFact, match="text_owner"):
        rig.engine.world.emit(PauseSet("", True, "owner"), "this would escape forget")
