import pytest
from support.rig import Rig

from wakeful.core.turns.effects import RunTool
from wakeful.models.scripted import call
from wakeful.tools.sandbox import runner

OFFLINE = {"allow_offline_commands": True, "sandbox": "bubblewrap"}


@pytest.fixture(autouse=True)
def _a_working_sandbox(monkeypatch):
    monkeypatch.setattr(runner, "trouble", lambda: None)


def told(rig):
    system = rig.setup.kit("ada", "orchestrator").prompt.system
    return system.partition("# What your Assignments can do")[2]


def test_the_orchestrator_is_told_what_its_assignments_can_do_and_what_will_ask(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"write_file": "ask", "shell": "deny"}})
    free, asking = told(rig).strip().split("\n")[:2]
    assert "read_file" in free and "write_file" in asking and "approval" in asking
    assert "shell" not in told(rig) and "report_to_orchestrator" not in told(rig)


@pytest.mark.parametrize(
    ("profile", "is_free"),
    [
        ({}, True),
        ({"allow_offline_commands": False}, False),
        ({"sandbox": "none"}, False),
        ({"sandbox": {"network": True}}, False),
        ({"sandbox": {"hosts": ["127.0.0.2:8000"]}}, False),
        ({"workspace": "elsewhere"}, False),
    ],
)
def test_only_offline_commands_in_the_bots_own_sandbox_need_no_approval(tmp_path, profile, is_free):
    (tmp_path / "elsewhere").mkdir()
    rig = Rig(tmp_path, ada=OFFLINE | profile)
    job = rig.delegate()
    rig.answer(call("shell", command="ls | wc -l"), job)
    assert isinstance(rig.order(job), RunTool) == is_free
    assert ("Commands need no approval" in told(rig)) == is_free


def test_a_host_or_an_outsiders_text_still_asks(tmp_path):
    rig = Rig(tmp_path, ada=OFFLINE)
    rig.answer(call("shell", command="true", hosts=["127.0.0.2:8000"]), rig.delegate())
    rig.answer(call("shell", command="true"), rig.delegate(trusted=False))
    assert [it.offers["always"] for it in rig.approvals()] == [
        "shell with any request to 127.0.0.2:8000",
        "shell with exactly this command",
    ]


def test_with_no_bubblewrap_the_orchestrator_is_not_told_that_commands_run(tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setenv("PATH", str(tmp_path))
    rig = Rig(tmp_path, ada=OFFLINE | {"shells": {"bare": {"sandbox": "none"}}})
    assert "- shell: runs nothing" in told(rig) and "- bare: runs commands" in told(rig)
