import gzip

import pytest
from kept_journals import CURRENT, FIXTURES, KINDS, describe, expected_of, within
from rig import write_home

from wakeful.config.home import load_home
from wakeful.core.engine import Engine
from wakeful.core.rules.running import Start
from wakeful.store.journal import Store, journal_folder
from wakeful.store.verify import verify
from wakeful.tools.kits import Kits

AGAIN = "before a release, `python tests/fixtures/write.py` writes the fixture again"
PACKED = sorted(FIXTURES.glob("format-*/*.mdb.gz"))


def test_the_current_formats_fixture_has_every_kind_of_fact():
    facts = [fact for packed in CURRENT.glob("*.mdb.gz") for fact in expected_of(packed)["facts"]]
    assert {fact["type"] for fact in facts} == KINDS, AGAIN


@pytest.mark.parametrize("packed", PACKED, ids=lambda it: f"{it.parent.name}-{it.name[:2]}")
def test_a_kept_journal_is_whole_reads_as_it_did_and_takes_a_start(packed, tmp_path):
    folder, expected = journal_folder(tmp_path), expected_of(packed)
    folder.mkdir(parents=True)
    (folder / "data.mdb").write_bytes(gzip.decompress(packed.read_bytes()))
    assert verify(folder) == len(expected["facts"]), AGAIN
    with Store(folder, writable=True) as store:
        assert within(describe(store), expected) == expected, AGAIN
        now = expected["facts"][-1]["at"] + 1
        engine = Engine(store, Kits(load_home(write_home(tmp_path))), now)
        engine.decide(Start("later"), now)
        store.append(engine.settle(now))
        assert engine.faults == []
    assert verify(folder) > len(expected["facts"])
