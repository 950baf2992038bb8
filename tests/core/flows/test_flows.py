"""Flows: their validation, and moving through one that has no guards."""

import pytest
from support.repositories import Workshop
from support.rig import write_home

from wakeful.cli.main import run
from wakeful.config.home import load_home
from wakeful.config.problems import Invalid
from wakeful.core.assignments.rows import ASSIGNMENTS
from wakeful.core.flows.rows import FLOW_PLACES
from wakeful.core.flows.views import show_flow

RESEARCH = """\
start: gather
states:
  gather:
    instructions: GATHER SOURCES.
    transitions: {enough: write}
  write:
    instructions: WRITE IT UP.
    transitions: {more: gather, finish: end}
  end:
    terminal: true
"""
CODING = "role: coder\nclone: true\nrework: write\n"


def with_flow(home, text):
    (home / "flows").mkdir(parents=True, exist_ok=True)
    (home / "flows" / "research.yaml").write_text(text)
    return home


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("enough: write", "enough: wirte", 5, "did you mean `write`"),
        ("start: gather", "start: nowhere", 1, "no state `nowhere`"),
        ("true\n", "true\n  lost: {terminal: true}\n", 11, "nothing leads here"),
        (
            "finish: end}",
            "finish: end, oops: pit}\n  pit: {transitions: {on: pit}}",
            9,
            "no way out",
        ),
        ("true\n", "true\n    transitions: {again: gather}\n", 9, "terminal state has no"),
        ("finish: end", "finish: {to: end, guard: approved}", 8, "needs `clone: true`"),
        ("finish: end", "finish: {to: end, guard: aproved}", 8, "did you mean `approved`"),
        (
            "end}\n  end:\n    terminal: true\n",
            "end}\n  end: {terminal: true}\nclone: true\nrework: write",
            10,
            "only a coder",
        ),
    ],
)
def test_a_bad_flow_is_one_error_with_its_file_and_line(tmp_path, old, new, line, said):
    with_flow(tmp_path, RESEARCH.replace(old, new))
    with pytest.raises(Invalid) as caught:
        load_home(write_home(tmp_path, ada={"tickets": {"flows": ["research"]}}))
    (problem,) = caught.value.problems
    assert (problem.file, problem.line) == (str(tmp_path / "flows" / "research.yaml"), line)
    assert said in problem.message


@pytest.mark.parametrize(
    ("guard", "said"), [("committed", "needs two transitions"), ("approved", "waits for a review")]
)
def test_a_review_and_its_verdicts_go_together(tmp_path, guard, said):
    with_flow(
        tmp_path, CODING + RESEARCH.replace("finish: end", f"finish: {{to: end, guard: {guard}}}")
    )
    with pytest.raises(Invalid, match=said):
        load_home(write_home(tmp_path))


def test_a_profile_names_only_flows_that_exist(tmp_path):
    with pytest.raises(Invalid, match="did you mean `coder-review`"):
        load_home(write_home(tmp_path, ada={"tickets": {"flows": ["code-review"]}}))


def test_an_assignment_moves_through_its_flow_across_a_restart(tmp_path):
    with_flow(tmp_path / "home", RESEARCH)
    rig = Workshop(tmp_path, start=False, tickets={"flows": ["research"]})
    task = {"title": "t", "instructions": "Find out.", "delegation_id": rig.delegation.id}
    assert "error" in rig.use("create_assignment", **task, flow="coder-review")
    job = rig.use("create_assignment", **task, flow="research")["assignment_id"]
    assert "GATHER SOURCES. To go on, call move_flow with: `enough`" in rig.ask(job).news
    assert "`enough`" in rig.run("move_flow", job, transition="finish")["error"]
    assert "WRITE IT UP" in rig.run("move_flow", job, transition="enough")["instructions"]
    rig.restart()
    assert rig.run("move_flow", job, transition="finish", note="written")["state"] == "end"
    flow = show_flow(rig.disk, rig.disk.need(FLOW_PLACES, rig.disk.find(ASSIGNMENTS, job).id))
    assert [move.state for move in flow.moves] == ["gather", "write", "end"]
    assert (flow.terminal, flow.merge_request_id, len(rig.sources())) == (True, None, 1)


def test_flow_show_draws_a_mermaid_diagram(tmp_path, capsys):
    run(["flow", "show", "coder-review", "--home", str(write_home(tmp_path))])
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "stateDiagram-v2"
    drawn = {'state "hand-off" as s4', "[*] --> s1", "s2 --> s4: approve [approved]", "s4 --> [*]"}
    assert drawn <= set(lines)
