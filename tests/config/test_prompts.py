"""The effective prompt and tool schemas, in the cases that they must make possible."""

import json

import pytest
from support.repositories import Workshop
from support.rig import Rig, report, write_home

from wakeful.cli.main import run
from wakeful.config.starter import PROFILE
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.rows import MERGE_REQUESTS
from wakeful.core.tickets.cases import CreateTicket, SetCondition
from wakeful.core.tickets.delegations import AnswerDelegation, Delegate


def offered(rig):
    prompt = rig.ask().request.prompt
    return prompt.system, {tool.name: tool.parameters for tool in prompt.tools}


def test_research_is_returned_with_no_merge_request(tmp_path):
    rig = Workshop(tmp_path, start=False)
    system, tools = offered(rig)
    assert "Questions and research need no Flow." in system
    assert "or `done`, with the `result`" in system
    assert tools["create_assignment"]["required"] == ["title", "instructions"]
    assert tools["create_assignment"]["properties"]["flow"]["enum"] == ["coder-review"]
    assert tools["update_delegation"]["required"] == ["delegation_id", "expected_version", "status"]
    id = rig.delegation.id
    job = rig.use("create_assignment", title="Look", instructions="Why?", delegation_id=id)
    rig.answer("started")
    rig.answer(report("completed", "the cache"), job["assignment_id"])
    done = rig.use("update_delegation", delegation_id=id, expected_version=1, status="done")
    assert (done["status"], rig.disk.rows[MERGE_REQUESTS]) == ("done", {})
    assert rig.use("show_ticket", ticket_id=rig.ticket.id)["state"] == "open"


def test_a_default_bot_can_wait_for_a_confirmation(rig):
    held = rig.do(
        Delegate(
            rig.do(CreateTicket("Drop the table", by=THE_OWNER)).id, "ada", "", None, by=THE_OWNER
        )
    )
    system, tools = offered(rig)
    assert "`waiting`, with your question as `waiting_reason`, then end your Turn" in system
    for lesson in ("never imply each other", "On `stale`, reread", "Never repeat an unknown"):
        assert lesson in system
    assert "Never infer delivery or acceptance" in system and "missing or denied, say so" in system
    fields = tools["update_delegation"]["properties"]
    assert fields["status"]["enum"] == ["done", "inprogress", "waiting"]
    assert [name for name in tools if "ticket" in name or "merge" in name] == ["show_ticket"]
    seen = {"delegation_id": held.id, "expected_version": 1}
    rig.use("update_delegation", **seen, status="waiting", waiting_reason="Are you sure?")
    rig.answer("asked")
    assert rig.do(AnswerDelegation(held.id, "Yes", 2, by=THE_OWNER)).status == "waiting"
    assert offered(rig) == (system, tools)


def test_an_orchestrator_closes_with_a_reason_once_a_person_approves(tmp_path):
    rig = Rig(tmp_path, ada={"extends": "orchestrator"})
    id = rig.do(CreateTicket("Old idea", by=THE_OWNER)).id
    rig.do(SetCondition(id, "required", 1, by=THE_OWNER))
    rig.send("drop that")
    system, tools = offered(rig)
    assert "Closing needs no review and no merge" in system
    close = tools["close_ticket"]
    assert close["required"] == ["ticket_id", "expected_version", "reason", "explanation"]
    reasons = close["properties"]["reason"]["enum"]
    assert reasons == ["completed", "duplicate", "not_planned", "obsolete"]
    assert not [name for name in tools if "condition" in name or "queue" in name or "ready" in name]
    closure = {"ticket_id": id, "reason": "not_planned", "explanation": "dropped"}
    for _ in range(2):
        assert "approval" in rig.use("close_ticket", **closure, expected_version=2)["error"]
    rig.answer("it waits for you")
    assert len(rig.said("system")) == 1
    rig.do(SetCondition(id, "met", 2, by=THE_OWNER))
    assert "(version 3)" in rig.ask().news
    assert rig.use("close_ticket", **closure, expected_version=3)["reason"] == "not_planned"


@pytest.mark.parametrize(
    ("role", "has", "lacks"),
    [
        ("orchestrator", {"merge", "show_merge_request"}, {"give_verdict", "move_flow", "shell"}),
        ("coder", {"move_flow", "edit_file"}, {"give_verdict", "merge", "update_delegation"}),
        ("reviewer", {"give_verdict", "read_file"}, {"write_file", "edit_file", "shell", "merge"}),
        ("worker", {"shell"}, {"move_flow", "write_file", "give_verdict"}),
    ],
)
def test_wakeful_prompt_shows_each_role_only_its_own_tools(tmp_path, capsys, role, has, lacks):
    write_home(tmp_path, ada={"extends": "coder"})
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "common.md").write_text("HOUSE RULES")
    run(["prompt", "ada", "--role", role, "--json", "--home", str(tmp_path)])
    prompt = json.loads(capsys.readouterr().out)
    names = {tool["name"] for tool in prompt["tools"]}
    assert (has - names, lacks & names) == (set(), set())
    assert prompt["system"].startswith("HOUSE RULES")


@pytest.mark.parametrize(
    ("profile", "is_told"),
    [
        ({}, False),
        ({"tools": {"query_tickets": "allow"}}, True),
        ({"extends": "intake"}, True),
    ],
)
def test_outside_a_ticket_only_a_bot_that_works_on_tickets_is_told_of_them(
    tmp_path, profile, is_told
):
    rig = Rig(tmp_path, ada=profile)
    rig.send()
    system, tools = offered(rig)
    assert ("## Tickets" in system) == is_told and "update_delegation" in tools
    rig.answer()
    rig.do(Delegate(rig.do(CreateTicket("Sweep", by=THE_OWNER)).id, "ada", "", None, by=THE_OWNER))
    in_ticket = offered(rig)
    assert "## Tickets" in in_ticket[0] and in_ticket[1] == tools
    rig.answer()
    rig.restart()
    rig.send()
    assert offered(rig) == (system, tools)


@pytest.mark.parametrize(
    ("options", "most_bytes"), [([], 11_500), (["--ticket"], 12_300), (["--role", "worker"], 9_500)]
)
def test_the_first_bots_prompt_and_tools_stay_small(tmp_path, capsys, options, most_bytes):
    """Every model call pays for them. Raise a bound only for something that is worth that."""
    write_home(tmp_path)
    (tmp_path / "bots" / "ada.yaml").write_text(PROFILE)
    run(["prompt", "ada", *options, "--json", "--home", str(tmp_path)])
    assert len(json.dumps(json.loads(capsys.readouterr().out))) <= most_bytes
