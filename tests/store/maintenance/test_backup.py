import os
import signal
import threading

import pytest
from support.daemon import until
from support.durable_rig import DurableRig, contents, garble_fact
from support.rig import Rig

from wakeful.core.bots.facts import PauseSet
from wakeful.core.channels.read_marks import MoveMark
from wakeful.core.errors import Damage, Mistake
from wakeful.models.scripted import call
from wakeful.store.journal import DiskFull, Store
from wakeful.store.maintenance.backup import backup, restore
from wakeful.store.maintenance.folders import Copier
from wakeful.store.maintenance.verify import verify

KEPT = [
    "prompts/common.md",
    "profiles/base.yaml",
    "flows/mine.yaml",
    "skills/deploy/SKILL.md",
    "memory/ada/shared/note é.md",
    "data/outputs/7/0.txt",
    "workspaces/ada/report.md",
    "clones/1/.git/objects/ab/cdef",
    os.fsdecode(b"clones/1/not-utf8-\xff"),
]


def put(home, *names):
    for name in names:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(os.fsencode(name))


@pytest.fixture
def copy(journal, tmp_path):
    put(journal.path, *KEPT)
    backup(journal.path, tmp_path / "copy")
    return tmp_path / "copy"


def test_a_restored_home_has_all_that_was_kept_for_its_owner_alone(journal, copy, tmp_path):
    home = tmp_path / "new" / "home"
    assert restore(copy, home).facts == len(journal.disk.facts)
    for name in [*KEPT, "wakeful.yaml", "bots/ada.yaml"]:
        assert (home / name).read_bytes() == (journal.path / name).read_bytes()
    assert contents(copy / "data/journal") == contents(journal.folder)
    for root in (copy, home):
        assert not [path for path in (root, *root.rglob("*")) if path.stat().st_mode & 0o077]


def scheduling(rig):
    rig.send()
    rig.use("set_schedule", text="Call the vet.", in_seconds=60)
    rig.answer()


def awaiting_approval(rig):
    rig.answer(call("shell", command="make"), rig.delegate())


@pytest.mark.parametrize(
    ("play", "is_paused"),
    [
        (Rig.send, True),
        (Rig.event, True),
        (Rig.delegate, True),
        (scheduling, True),
        (lambda rig: rig.do(MoveMark("ada", "slack", 1.0)), True),
        (lambda rig: (rig.send(), rig.answer()), False),
        (awaiting_approval, False),
    ],
)
def test_a_restore_adds_one_pause_if_work_would_go_on_by_itself(tmp_path, play, is_paused):
    with DurableRig(tmp_path / "home") as rig:
        play(rig)
    home = rig.path
    for name in ("first", "second"):
        backup(home, tmp_path / f"for-{name}")
        restore(tmp_path / f"for-{name}", home := tmp_path / name)
        with Store(home / "data/journal") as store:
            records, count = store.records(), rig.disk.last_seq()
        assert records[:count] == rig.disk.facts
        assert [it.fact for it in records[count:]] == [PauseSet("", True, "owner")] * is_paused
        assert verify(home / "data/journal") == len(records)


def test_with_no_room_for_the_pause_no_home_is_made(copy, tmp_path, monkeypatch):
    def full(*_):
        raise DiskFull

    monkeypatch.setattr(Store, "append", full)
    with pytest.raises(Mistake, match="no room"):
        restore(copy, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_what_is_left_out_is_named(journal, tmp_path):
    put(journal.path, "workspaces/ada/x", "data/token", "data/environment", "data/url", "notes.txt")
    made = backup(journal.path, tmp_path / "copy")
    assert made.left_out == ["data/environment", "data/token", "notes.txt"]
    assert not any((tmp_path / "copy" / name).exists() for name in made.left_out)


def test_what_a_bot_made_too_deep_is_named_and_costs_no_backup(journal, tmp_path, monkeypatch):
    monkeypatch.setattr("wakeful.store.maintenance.folders.MAX_DEPTH", 2)
    put(journal.path, "workspaces/ada/a/b/lost", "workspaces/ada/kept")
    assert backup(journal.path, tmp_path / "copy").left_out == ["workspaces/ada/a/b"]
    restore(tmp_path / "copy", tmp_path / "new")
    assert (tmp_path / "new/workspaces/ada/kept").exists()


def test_a_persons_links_are_followed_and_a_bots_are_not(journal, tmp_path):
    home = journal.path
    put(tmp_path, "elsewhere/bob.yaml")
    put(home, "clones/1/run")
    (home / "clones/1/run").chmod(0o755)
    (home / "clones/1/empty").mkdir()
    os.mkfifo(home / "clones/1/pipe")
    for link in ("bots/bob.yaml", "clones/1/link"):
        (home / link).symlink_to(tmp_path / "elsewhere/bob.yaml")
    backup(home, tmp_path / "copy")
    restore(tmp_path / "copy", new := tmp_path / "new")
    assert not (new / "bots/bob.yaml").is_symlink()
    assert (new / "clones/1/link").is_symlink()
    assert sorted(os.listdir(new / "clones/1")) == ["empty", "link", "run"]
    assert (new / "clones/1/run").stat().st_mode & 0o777 == 0o700


def test_neither_a_home_nor_a_backup_is_overwritten(journal, copy):
    with pytest.raises(Mistake, match="never overwritten"):
        restore(copy, journal.path)
    with pytest.raises(Mistake, match="not an empty folder"):
        backup(journal.path, copy)
    with pytest.raises(Mistake, match="is inside"):
        backup(journal.path, journal.path / "memory" / "copy")


@pytest.mark.parametrize("name", ["data/journal/data.mdb", "bots/ada.yaml", "backup.json"])
@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 5)])
def test_a_damaged_backup_makes_no_home(copy, tmp_path, name, harm):
    harm(copy / name)
    with pytest.raises(Mistake, match=name):
        restore(copy, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_damaged_journal_makes_no_backup(journal, tmp_path):
    garble_fact(journal.folder, 2)
    with pytest.raises(Damage):
        backup(journal.path, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_a_backup_that_was_killed_is_not_taken_for_one_and_can_be_made_again(journal, tmp_path):
    if not (pid := os.fork()):
        Copier._folder = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        try:
            backup(journal.path, tmp_path / "copy")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
    with pytest.raises(Mistake, match="never finished"):
        restore(tmp_path / "copy", tmp_path / "new")
    backup(journal.path, tmp_path / "copy")
    assert restore(tmp_path / "copy", tmp_path / "new").facts == len(journal.disk.facts)


def test_a_host_goes_on_from_a_backup_of_a_live_one(daemon, tmp_path):
    sent = daemon.start().send("hello", key="once")
    daemon.turns_ended(1)
    made = daemon.cli("backup", tmp_path / "copy")
    assert "Left out: " in made.stdout, made.stderr
    daemon.kill()
    daemon.home.rename(tmp_path / "lost")
    assert "no work that would go on" in daemon.cli("restore", tmp_path / "copy").stdout
    assert daemon.start().send("hello", key="once") == sent
    assert (daemon.said(), len(daemon.model.asks)) == (["noted"], 1)


def test_a_restored_host_does_nothing_until_it_is_resumed(daemon, tmp_path):
    backed_up, answer = threading.Event(), daemon.model.script
    daemon.model.script = lambda ask: backed_up.wait(60) and answer(ask)
    daemon.start().send("hello")
    until(lambda: daemon.model.asks, "the model call")
    assert daemon.cli("backup", tmp_path / "copy").returncode == 0
    backed_up.set()
    daemon.turns_ended(1)
    daemon.kill()
    daemon.home.rename(tmp_path / "lost")
    said = daemon.cli("restore", tmp_path / "copy").stdout
    assert "The Host is paused" in said
    daemon.start()
    until(lambda: daemon.items("/v1/bots/ada/turns", state="held"), "the Turn to be held")
    assert (daemon.said(), len(daemon.model.asks)) == ([], 1)
    assert daemon.cli(*said.rpartition("wakeful ")[2].split()).returncode == 0
    daemon.turns_ended(1)
    assert (daemon.said(), len(daemon.model.asks)) == (["noted"], 2)
