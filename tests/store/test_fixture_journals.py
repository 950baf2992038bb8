import pytest
from support.fixture_journals import CURRENT, FIXTURES, KINDS, describe, expected_of, unpack, within
from support.rig import write_home

from wakeful.config.home import load_home
from wakeful.core.engine import Engine
from wakeful.core.lifecycle.rules import Start
from wakeful.store.formats import FORMAT_VERSION
from wakeful.store.journal import Store
from wakeful.store.maintenance.verify import verify
from wakeful.tools.kits import Kits

REVISE = "if the same Facts are meant to give other rows now, raise ROWS_REVISION"
PACKED = sorted(FIXTURES.glob("format-*/*.mdb.gz"))


def test_every_earlier_format_has_a_released_fixture():
    released = {mark.parent.name for mark in FIXTURES.glob("*/RELEASED")}
    assert released >= {f"format-{version}" for version in range(1, FORMAT_VERSION)}


@pytest.mark.skipif(not (CURRENT / "RELEASED").exists(), reason="the format is still open")
def test_a_released_format_gains_no_kind_of_fact():
    facts = [fact for packed in CURRENT.glob("*.mdb.gz") for fact in expected_of(packed)["facts"]]
    assert {fact["type"] for fact in facts} == KINDS, "raise FORMAT_VERSION"


def test_the_comparison_allows_what_is_added_and_nothing_else():
    kept = {"rows": {"bot ada": {"turns": 2}}, "indexes": {"start": [1]}}
    grown = {"rows": {"bot ada": {"turns": 2, "new": 0}, "new 1": {}}}
    assert within(grown | {"indexes": {"start": [1], "new": [3]}}, kept) == kept
    for rows in ({}, {"bot ada": {}}, {"bot ada": {"turns": 3}}):
        assert within(kept | {"rows": rows}, kept) != kept
    for indexes in ({}, {"start": []}, {"start": [1, 2]}):
        assert within(kept | {"indexes": indexes}, kept) != kept


@pytest.mark.parametrize("packed", PACKED, ids=lambda it: f"{it.parent.name}-{it.name[:2]}")
def test_a_kept_journal_is_whole_reads_as_it_did_and_takes_a_start(packed, tmp_path):
    folder, expected = unpack(packed, tmp_path), expected_of(packed)
    assert verify(folder) == len(expected["facts"]), REVISE
    with Store(folder) as reader:
        assert within(describe(reader), expected) == expected
    with Store(folder, writable=True) as store:
        assert within(describe(store), expected) == expected
        now = expected["facts"][-1]["at"] + 1
        engine = Engine(store, Kits(load_home(write_home(tmp_path))), now)
        engine.decide(Start("later"), now)
        store.append(engine.settle(now))
        assert engine.faults == []
    assert verify(folder) > len(expected["facts"])
