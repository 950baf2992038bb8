"""One changed letter costs that text, and nothing else."""

import pytest
from support.durable_rig import garble, seq_of
from support.journals import output

from wakeful.store.journal import Store
from wakeful.store.maintenance.backup import backup, restore
from wakeful.store.maintenance.verify import verify

TEXT = "the first message"


def texts(folder):
    with Store(folder) as store:
        return {record.seq: (record.fact, record.text) for record in store.history()}


@pytest.fixture
def kept(journal):
    """All that must be left once one text is damaged."""
    whole, seq = texts(journal.folder), seq_of(journal, TEXT)
    garble(journal.file, TEXT)
    return whole | {seq: (whole[seq][0], "")}


def test_a_damaged_text_reads_as_lost_and_is_noted(journal, kept):
    assert texts(journal.folder) == kept
    with Store(journal.folder, writable=True) as store:
        assert store.record(seq := seq_of(journal, TEXT)).lost
        assert store.damaged == {seq}


@pytest.mark.parametrize("command", ["repair", "rebuild", "compact"])
def test_a_rewrite_names_the_text_and_keeps_the_rest(journal, kept, command):
    seq = seq_of(journal, TEXT)
    assert f"seq {seq} (src_{seq:06}, ada, dm, " in output(journal.path, "journal", command)
    assert verify(journal.folder) == len(kept)
    assert texts(journal.folder) == kept
    assert TEXT[1:].encode() not in journal.file.read_bytes()
    aside = [it.read_text() for it in journal.path.glob(f"data/damaged/{seq}.txt")]
    assert aside == ([] if command == "compact" else [f"#{TEXT[1:]}"])


def test_what_was_set_aside_goes_with_the_next_compaction(journal, kept):
    output(journal.path, "journal", "repair")
    assert "Nothing was changed" in output(journal.path, "journal", "repair")
    output(journal.path, "journal", "compact")
    assert not (journal.path / "data/damaged").exists()


def test_a_backup_names_the_text_and_restores_the_rest(journal, kept, tmp_path):
    assert backup(journal.path, tmp_path / "copy").lost == [seq_of(journal, TEXT)]
    restore(tmp_path / "copy", tmp_path / "new")
    assert texts(tmp_path / "new/data/journal").items() >= kept.items()
