import os
import threading

import pytest
from msgspec.structs import replace
from support.durable_rig import DurableRig, contents, garble, seq_of, tampering

from wakeful.core.errors import Damage, Mistake
from wakeful.core.kernel.record import Commit, Record
from wakeful.core.sources.facts import FileFilled
from wakeful.core.sources.tables import SOURCES
from wakeful.store.codec import encode_record, encode_row, row_key, seq_key
from wakeful.store.journal import Store
from wakeful.store.maintenance import child_process, rewrite
from wakeful.store.maintenance.verify import Finding, verify

# A prime, so that the flips fall at ever other places within the pages.
FLIP_STEP = int(os.environ.get("FLIP_STEP", 499))


def test_a_whole_journal_passes_and_is_not_written(journal):
    before = journal.file.read_bytes()
    assert verify(journal.folder) == len(journal.disk.facts)
    assert journal.file.read_bytes() == before


def test_a_journal_with_no_facts_is_whole(tmp_path):
    Store(tmp_path / "journal", writable=True).close()
    assert verify(tmp_path / "journal") == 0


def test_the_first_garbled_text_is_named(journal):
    garble(journal.file, "the last text")
    garble(journal.file, "the first message")
    found = verify(journal.folder)
    assert (found.seq, found.facts_are_whole) == (seq_of(journal, "the first message"), True)


@pytest.mark.parametrize("gone", [slice(0, 1), slice(9, 10), slice(-1, None), slice(-3, None)])
def test_a_missing_record_is_named(journal, gone):
    records = journal.disk.facts[gone]
    with tampering(journal.folder) as (txn, trees):
        for record in records:
            txn.delete(seq_key(record.seq), db=trees.facts)
    assert verify(journal.folder).seq == records[0].seq


@pytest.mark.parametrize("is_erased", [False, True])
def test_text_is_erased_exactly_where_a_fact_says_so(journal, is_erased):
    record = next(it for it in journal.disk.facts if it.erased == is_erased and it.seq > 2)
    changed = replace(record, text="back" if is_erased else "", erased=not is_erased)
    with tampering(journal.folder) as (txn, trees):
        txn.put(seq_key(record.seq), encode_record(changed), db=trees.facts)
    found = verify(journal.folder)
    assert found.seq == record.seq
    assert "erased" in found.what


def _change_a_row(txn, trees, source):
    key = row_key(SOURCES, source.id)
    txn.put(key, encode_row(key, replace(source, state="dismissed")), db=trees.rows)


def _drop_a_row(txn, trees, source):
    assert txn.delete(row_key(SOURCES, source.id), db=trees.rows)


def _drop_an_entry(txn, trees, source):
    assert txn.delete(b"source/ada/handled\0" + seq_key(source.id), db=trees.index)


def _add_an_entry(txn, trees, source):
    txn.put(b"source/ada/pending\0" + seq_key(source.id), b"", db=trees.index)


@pytest.mark.parametrize("harm", [_change_a_row, _drop_a_row, _drop_an_entry, _add_an_entry])
def test_what_disagrees_with_the_facts_is_found_and_rebuilt(journal, harm):
    source = journal.disk.get(SOURCES, seq_of(journal, "the first message"))
    with tampering(journal.folder) as (txn, trees):
        harm(txn, trees, source)
    found = verify(journal.folder)
    assert (found.seq, found.facts_are_whole) == (source.id, True)
    rewrite.rebuild(journal.path)
    assert verify(journal.folder) == len(journal.disk.facts)
    with Store(journal.folder) as store:
        assert store.records() == journal.disk.facts
        assert store.get(SOURCES, source.id) == source


def _each_is_found_or_harmless(journal, versions):
    whole, found = contents(journal.folder), 0
    for name, data in versions:
        journal.file.write_bytes(data)
        try:
            result = verify(journal.folder)
        except Mistake as mistake:
            assert "upgrade Wakeful" in str(mistake), name
            continue
        if isinstance(result, Finding):
            found += 1
        else:
            assert contents(journal.folder) == whole, name
    return found


def _flips(data, places):
    for place in places:
        flipped = bytearray(data)
        flipped[place] ^= 1 << place % 8 if place % 3 else 0xFF
        yield f"byte {place}", flipped


def test_a_flipped_byte_is_found_or_changes_nothing(journal):
    # Compacted, so that few of the flips fall in free pages.
    rewrite.compact(journal.path)
    data = journal.file.read_bytes()
    assert _each_is_found_or_harmless(journal, _flips(data, range(0, len(data), FLIP_STEP))) > 20


def test_no_flip_of_a_commit_number_hides_the_last_commit(journal):
    with Store(journal.folder, writable=True) as store:
        store.append(Commit([Record(store.last_seq() + 1, 0.0, 0, FileFilled(), "{}")]))
    data, page_bytes = journal.file.read_bytes(), os.sysconf("SC_PAGE_SIZE")
    versions = [
        (
            f"byte {place}, bit {bit}",
            data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :],
        )
        for place in (144, page_bytes + 144)
        for bit in range(8)
    ]
    assert _each_is_found_or_harmless(journal, versions)


def test_a_truncated_file_is_found_wherever_it_ends(journal):
    data = journal.file.read_bytes()
    ends = [0, 1, 100, 4096, 8192, *range(9000, len(data), 20_000), len(data) - 1]
    assert _each_is_found_or_harmless(journal, [(end, data[:end]) for end in ends]) >= len(ends) - 2
    journal.file.write_bytes(data[:8192])
    found = verify(journal.folder)
    assert found.seq == 1
    assert "truncated" in found.what


def test_a_reading_that_never_ends_is_damage_at_its_place():
    def loop(place):
        place.seq = 7
        place.step(cpu_seconds=0.05)
        while True:
            pass

    with pytest.raises(Damage, match=r"seq 7: .* loop"):
        child_process.run_in_child(loop)


def test_it_passes_and_copies_beside_a_writer(daemon, tmp_path):
    with DurableRig(daemon.home) as rig:
        done = threading.Event()

        def write():
            while not done.wait(0.001):
                rig.send("more " * 500)
                rig.answer()

        writer = threading.Thread(target=write)
        writer.start()
        try:
            results = [daemon.cli("journal", "verify"), daemon.cli("backup", tmp_path / "copy")]
        finally:
            done.set()
            writer.join()
    assert [(it.returncode, it.stderr) for it in results] == [(0, "")] * 2
