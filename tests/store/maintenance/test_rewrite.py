import os
import random
import signal

import pytest
from support.durable_rig import DurableRig, contents, garble_fact, seq_of

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.errors import Damage, Mistake
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.store.draft_file import DraftFile
from wakeful.store.journal import Store
from wakeful.store.lock import owning
from wakeful.store.maintenance import backup, rewrite
from wakeful.store.maintenance.verify import verify

REWRITES = [rewrite.compact, rewrite.rebuild]


@pytest.fixture
def forgetful(tmp_path):
    """Erased texts of many sizes, within pages and on overflow pages, among kept ones."""
    chance = random.Random(1)
    with DurableRig(tmp_path / "home") as rig:
        sent = []
        for number in range(60):
            sent.append(rig.event(text=f"ZQ{number}Z" * chance.choice([3, 40, 300, 3000])))
            rig.event(text="kept " * chance.randrange(1, 900))
            while rig.order():
                rig.answer()
        for source in sent:
            rig.do(ForgetSource(source.id, by=THE_OWNER))
    assert b"ZZQ" in rig.file.read_bytes()
    return rig


def test_no_byte_of_erased_text_outlives_a_compaction(forgetful):
    whole, size = contents(forgetful.folder), forgetful.file.stat().st_size
    rewrite.compact(forgetful.path)
    assert not [it for it in forgetful.folder.rglob("*") if b"ZZQ" in it.read_bytes()]
    assert contents(forgetful.folder) == whole
    assert forgetful.file.stat().st_size < size
    assert forgetful.file.stat().st_mode & 0o777 == 0o600


def test_a_backup_has_no_erased_text(forgetful, tmp_path):
    backup.backup(forgetful.path, tmp_path / "copy")
    assert b"ZZQ" not in (tmp_path / "copy/data/journal/data.mdb").read_bytes()


@pytest.mark.parametrize("anew", REWRITES)
def test_a_rewritten_journal_takes_more_facts(journal, anew):
    anew(journal.path)
    journal.store = Store(journal.folder, writable=True)
    with journal:
        journal.send("and more")
    assert verify(journal.folder) == len(journal.disk.facts)


def test_damaged_facts_are_refused_and_left_as_they_are(journal):
    garble_fact(journal.folder, seq_of(journal, "the first message"))
    before, seq = journal.file.read_bytes(), seq_of(journal, "the first message")
    with pytest.raises(Mistake, match=f"seq {seq}:.*Restore a backup"):
        rewrite.rebuild(journal.path)
    with pytest.raises(Damage, match=f"seq {seq}:"):
        rewrite.compact(journal.path)
    assert journal.file.read_bytes() == before
    assert sorted(os.listdir(journal.folder)) == ["data.mdb", "lock.mdb"]


@pytest.mark.parametrize("anew", REWRITES)
def test_a_host_or_a_reader_of_the_whole_file_stops_a_rewrite(journal, anew, monkeypatch):
    monkeypatch.setattr("wakeful.store.maintenance.rewrite.READERS_WAIT_SECONDS", 0)
    with owning(journal.path), pytest.raises(Mistake, match="already running"):
        anew(journal.path)
    with (
        Store(journal.folder, in_child=True),
        pytest.raises(Mistake, match="another command is reading"),
    ):
        anew(journal.path)


@pytest.mark.parametrize("anew", REWRITES)
@pytest.mark.parametrize("owner, name", [(DraftFile, "flush"), (os, "replace"), (os, "rmdir")])
def test_a_rewrite_that_is_killed_leaves_the_journal_whole(journal, anew, owner, name):
    if not (pid := os.fork()):
        os.setpgid(0, 0)
        setattr(owner, name, lambda *_, **__: os.killpg(0, signal.SIGKILL))
        try:
            anew(journal.path)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
    assert verify(journal.folder) == len(journal.disk.facts)
    assert anew(journal.path).facts == len(journal.disk.facts)
    assert sorted(os.listdir(journal.folder)) == ["data.mdb", "lock.mdb"]
