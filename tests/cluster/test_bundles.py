"""Records that share a row of the log."""

import random

import pytest
from support.postgres import run_sql

from wakeful.core.errors import Mistake
from wakeful.store.postgres import bundles, log

SIZES = [1, 40, 80, 300, bundles.MAX_BYTES - 4, bundles.MAX_BYTES, 5000]


def some_record(rng):
    return b"r" + rng.randbytes(rng.choice(SIZES[:3] if rng.random() < 0.8 else SIZES))


@pytest.mark.parametrize("seed", range(20))
def test_rows_give_back_their_records_and_only_a_lone_record_makes_a_large_one(seed):
    rng = random.Random(seed)
    records = [some_record(rng) for _ in range(rng.randint(1, 300))]
    rows = bundles.bundled(7, records)
    assert bundles.unbundled(rows.items()) == dict(enumerate(records, 8))
    assert all(len(row) < 2000 or row == records[seq - 8] for seq, row in rows.items())


@pytest.mark.parametrize("seed", range(3))
def test_the_log_has_each_record_as_it_was_last_written(copies, monkeypatch, seed):
    """A replacement may be longer, as an old Fact is once it has its newer fields."""
    monkeypatch.setattr(log, "PAGE_RECORDS", 10)
    rng, store, expected, ends = random.Random(seed), copies.leader(), {}, []
    for _ in range(15):
        seqs = rng.sample(list(expected), min(len(expected), rng.choice([0, 1, 30])))
        erased = {seq: some_record(rng) for seq in seqs}
        after, records = len(expected), [some_record(rng) for _ in range(rng.choice([1, 2, 40]))]
        store.lease.append(after, records, erased)
        expected |= erased | dict(enumerate(records, after + 1))
        ends.append(len(expected))
    last = len(expected)
    assert run_sql(copies.url, "SELECT count(*) FROM wakeful_log")[0][0] < last / 2
    assert {seq: store.log.record(seq) for seq in expected} == expected
    assert store.log.record(last + 1) is None
    for after in range(last):
        end = min(it for it in ends if it >= min(after + 10, last))
        assert store.log.page(after, last) == [expected[seq] for seq in range(after + 1, end + 1)]


def test_a_broken_bundle_is_named(copies):
    copies.leader().lease.append(0, [b"one", b"two"], {})
    run_sql(copies.url, "UPDATE wakeful_log SET record = substr(record, 1, length(record) - 1)")
    with pytest.raises(Mistake, match="database is damaged at seq 2"):
        copies.standby()
