"""What a bot changes in its own files, and its skills, among Hosts that share no disk."""

import errno
from contextlib import AsyncExitStack

import pytest
from support.hosting import eventually, in_loop
from support.postgres import hosting
from support.rig import write_home

from wakeful.core.errors import Refusal
from wakeful.embed import Embedded
from wakeful.gateway.cluster import shared
from wakeful.gateway.cluster.differences import SettingsDigest
from wakeful.gateway.cluster.revised import RevisedFiles
from wakeful.host import load
from wakeful.models.scripted import ScriptedModel, call, say
from wakeful.store.postgres.blobs import Blobs
from wakeful.tools import atomic_files

PROFILE, SKILL = "bots/ada.yaml", "bots/ada/skills/bread/SKILL.md"


def proposing(ask):
    steps = [
        call("propose_change", part="skill", name="bread", description="Bake", text="Knead."),
        call("propose_change", part="persona", text="Speak French."),
    ]
    return steps[ask.step] if ask.step < len(steps) else say("Asked.")


def has_learned(site):
    kit = site.actors.setup.kit("ada", "orchestrator")
    return "Speak French." in kit.prompt.system and "load_skill" in kit.tools


@in_loop
async def test_an_approved_change_reaches_a_standby_and_a_host_that_starts_later(
    copies, tmp_path, monkeypatch
):
    monkeypatch.setattr(shared, "LOOK_SECONDS", 0.05)
    model = ScriptedModel(proposing)
    async with AsyncExitStack() as parts:
        leader = await parts.enter_async_context(hosting(tmp_path / "first", model))
        standby = await parts.enter_async_context(hosting(tmp_path / "second", model))
        host = Embedded(leader)
        await host.send("ada", "Learn to bake, and speak French.")
        await eventually(lambda: len(host.approvals()) == 2)
        for approval in host.approvals():
            await host.decide(approval.id, "allow")
        await eventually(lambda: has_learned(standby))
    async with hosting(tmp_path / "third", model) as later:
        assert later.role == "leader" and has_learned(later)
    for name in PROFILE, SKILL:
        assert len({(it.home.path / name).read_text() for it in (leader, standby, later)}) == 1


class Folder:
    """One Host's files."""

    def __init__(self, path, log, profile=b"as it was"):
        self.path, self.log = path, log
        atomic_files.replace(path / PROFILE, profile)
        self.restart()

    def restart(self):
        self.files = RevisedFiles(self.path, Blobs(self.log.database, self.log.home))

    def revise(self, name, data, epoch=1):
        path = self.path / name
        self.files.write(epoch, path, lambda: atomic_files.rewrite(path, data))

    def looks(self, name=PROFILE):
        self.files.take_up()
        return (self.path / name).read_bytes() if (self.path / name).exists() else None


@pytest.fixture
def folder(copies, tmp_path):
    log = copies.leader().log
    return lambda name, *profile: Folder(tmp_path / name, log, *profile)


def test_a_host_that_missed_revisions_gets_the_last_but_an_owners_edit_is_kept(folder):
    leader, late, edited = folder("leader"), folder("late"), folder("edited", b"the owner's")
    leader.revise(PROFILE, b"one")
    leader.revise(SKILL, b"a skill")
    assert (late.looks(), late.looks(SKILL)) == (b"one", b"a skill")
    for text in b"two", b"three":
        leader.revise(PROFILE, text)
    leader.revise(SKILL, None)
    assert (late.looks(), late.looks(SKILL), edited.looks()) == (b"three", None, b"the owner's")


def test_what_the_owner_undoes_stays_undone(folder):
    leader, standby = folder("leader"), folder("standby")
    leader.revise(PROFILE, b"revised")
    assert standby.looks() == b"revised"
    for host in standby, leader:
        (host.path / PROFILE).write_bytes(b"as it was")
        host.restart()
        assert host.looks() == b"as it was"
    leader.files.drop_edited(1)
    assert folder("new").looks() == b"as it was"


def test_a_revision_that_was_written_just_before_a_kill_is_still_carried(folder, monkeypatch):
    leader = folder("leader")

    def write_and_die():
        (leader.path / PROFILE).write_bytes(b"revised")
        monkeypatch.setattr(leader.files, "_store", None)

    with pytest.raises(TypeError):
        leader.files.write(1, leader.path / PROFILE, write_and_die)
    leader.restart()
    assert leader.looks() == b"revised"
    leader.files.drop_edited(1)
    leader.files.write(1, leader.path / PROFILE, lambda: None)
    assert folder("standby").looks() == b"revised"


def test_a_deposed_leader_revises_nothing(folder, copies):
    leader = folder("leader")
    copies.depose()
    with pytest.raises(Refusal, match="no longer leads"):
        leader.revise(PROFILE, b"revised")
    assert leader.looks() == folder("standby").looks() == b"as it was"


def test_a_file_that_cannot_be_written_stays_owed(folder, monkeypatch):
    folder("leader").revise(PROFILE, b"revised")
    successor = folder("successor")

    def read_only(path, data):
        raise OSError(errno.EROFS, "Read-only file system")

    with monkeypatch.context() as patch:
        patch.setattr(atomic_files, "rewrite", read_only)
        assert successor.looks() == b"as it was"
        assert successor.files.failing == {PROFILE: "Read-only file system"}
        successor.files.drop_edited(1)
    assert successor.looks() == b"revised" and not successor.files.failing


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("skills/tea/SKILL.md", "skills/"),
        ("skills/tea/steps.md", "skills/"),
        (SKILL, "the skills of ada"),
        ("kitchen/soup/SKILL.md", "the skills of ada"),
    ],
)
def test_the_digest_covers_skills_wherever_they_are(tmp_path, name, part):
    def digest(home, more=b""):
        write_home(home, ada={"skills": ["kitchen"]})
        for it in {"skills/tea/SKILL.md", "kitchen/soup/SKILL.md", name}:
            text = b"---\ndescription: Cook.\n---\nStir."
            atomic_files.replace(home / it, text + more * (it == name))
        return SettingsDigest.of(load(home))

    ours = digest(tmp_path / "ours")
    assert not ours.differences(digest(tmp_path / "same"))
    assert ours.differences(digest(tmp_path / "other", b" Wait.")) == {part}
