import errno
import json
import os
import random
import resource
import signal
import subprocess
import sys
from contextlib import suppress

import lmdb
import pytest
from support.daemon import WAKEFUL
from support.durable_rig import DurableRig, garble_fact, seq_of, small_journal, tampering

from wakeful.core.errors import Damage, Mistake
from wakeful.store.codec import seq_key
from wakeful.store.environment import is_for_lack_of_room
from wakeful.store.journal import DiskFull, Store
from wakeful.store.maintenance.verify import verify
from wakeful.store.page_checks import check_pages


def _cut_in_half(journal):
    os.truncate(journal.file, journal.file.stat().st_size // 2)


def _empty(journal):
    os.truncate(journal.file, 0)


def _garble_the_last_record(journal):
    garble_fact(journal.folder, len(journal.disk.facts))


def _drop_the_last_record(journal):
    with tampering(journal.folder) as (txn, trees):
        txn.delete(seq_key(len(journal.disk.facts)), db=trees.facts)


def _garble_the_head(journal):
    journal.file.write_bytes(bytes(100) + journal.file.read_bytes()[100:])


HARMS = [_cut_in_half, _empty, _garble_the_last_record, _drop_the_last_record, _garble_the_head]


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_journal_is_not_opened_for_writing(journal, harm):
    harm(journal)
    before = journal.file.read_bytes()
    with pytest.raises(Damage, match="wakeful journal verify"):
        Store(journal.folder, writable=True)
    assert journal.file.read_bytes() == before


def test_a_host_and_verify_say_where_the_damage_is(daemon):
    journal = small_journal(daemon.home)
    _garble_the_last_record(journal)
    last = len(journal.disk.facts)
    served, verified = daemon.cli("serve"), daemon.cli("journal", "verify", "--json")
    assert (served.returncode, verified.returncode) == (1, 1)
    assert f"damaged at seq {last}" in served.stderr
    assert "Traceback" not in served.stderr
    assert json.loads(verified.stdout)["seq"] == last


def test_a_host_that_meets_damage_later_says_so_and_serves_on(daemon):
    journal = small_journal(daemon.home)
    garble_fact(journal.folder, seq_of(journal, "the first message"))
    daemon.configure()
    status, answer, _ = daemon.start().request("GET", "/v1/bots/ada/messages")
    assert status == 503
    assert "damaged at seq" in answer["error"]["message"]
    assert "damaged at seq" in daemon.log.read_text()
    assert daemon.get("/v1/status")["pending_approvals"] == 1


def test_a_removed_file_is_not_taken_for_a_new_journal(journal):
    journal.file.unlink()
    with pytest.raises(Mistake, match="is gone"):
        Store(journal.folder, writable=True)


def test_a_newer_format_is_refused(journal):
    with tampering(journal.folder) as (txn, trees):
        txn.put(b"format", b"99", db=trees.meta)
    for open_it in (verify, Store, lambda folder: Store(folder, writable=True)):
        with pytest.raises(Mistake, match=r"format 99.*upgrade"):
            open_it(journal.folder)


def test_a_whole_file_may_end_before_its_last_page(tmp_path):
    chance, file, short = random.Random(0), tmp_path / "data.mdb", 0
    with lmdb.open(str(tmp_path), map_size=1 << 30, sync=False, lib_version=0) as env:
        for _ in range(300):
            with env.begin(write=True) as txn:
                keys = [chance.randbytes(8) for _ in range(chance.randrange(200))]
                for key in keys:
                    txn.put(key, bytes(chance.choice([100, 1000, 9000])))
                for key in keys[chance.randrange(3) :]:
                    txn.delete(key)
            short += file.stat().st_size < (env.info()["last_pgno"] + 1) * env.stat()["psize"]
            check_pages(file)
    assert short


def test_a_new_journal_is_synced_up_to_its_home(tmp_path, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    folder = tmp_path / "data" / "journal"
    Store(folder, writable=True).close()
    made = folder / "data.mdb", folder, folder.parent, tmp_path
    assert synced >= {path.stat().st_ino for path in made}


def test_a_failing_disk_is_not_a_full_one(journal):
    assert not is_for_lack_of_room(lmdb.Error(os.strerror(errno.EIO)), journal.file)
    assert is_for_lack_of_room(lmdb.Error(os.strerror(errno.ENOSPC)), journal.file)


def test_a_write_that_a_size_limit_cuts_short_can_be_tried_again(tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with DurableRig(tmp_path) as rig:
        resource.setrlimit(resource.RLIMIT_FSIZE, (rig.file.stat().st_size + 20_000, usual[1]))
        try:
            with pytest.raises(DiskFull):
                rig.send("large " * 100_000)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        last = rig.store.last_seq()
    assert verify(rig.folder) == last


READER = """
import os, pathlib, sys
from wakeful.store.journal import Store
with Store(pathlib.Path(sys.argv[1])).snapshot():
    os.kill(os.getpid(), 9)
"""


def test_a_killed_reader_does_not_make_the_file_grow(tmp_path, monkeypatch):
    monkeypatch.setattr("wakeful.store.journal.READER_CHECK_SECONDS", 0)
    with DurableRig(tmp_path) as rig:
        reader = subprocess.run([sys.executable, "-c", READER, rig.folder], cwd=tmp_path)
        assert reader.returncode == -signal.SIGKILL
        for _ in range(100):
            rig.event()
        assert rig.file.stat().st_size < 100 * 4 * rig.store.env.stat()["psize"]


def test_a_limit_on_address_space_makes_the_map_smaller(journal):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = [WAKEFUL, "journal", "verify", "--home", journal.path]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_host_whose_journal_changes_under_it_exits_and_says_why(daemon):
    last = daemon.start().get("/v1/status")["facts"]
    with tampering(daemon.home / "data/journal") as (txn, trees):
        txn.delete(seq_key(last), db=trees.facts)
    with suppress(ConnectionError):
        assert daemon.refusal("/v1/bots/ada/messages", text="hello")[0] == 503
    assert daemon.process.wait(60) == 1
    assert "the Host had to stop: the journal is damaged at seq" in daemon.log.read_text()
