import pytest
from support.rig import Rig, report

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.turns.effects import RunTool
from wakeful.core.turns.stopping import StopAssignment
from wakeful.models.scripted import call

SHELL = call("shell", command="make deploy")
ALLOWED = {"tools": {"shell": "allow", "web_fetch": "allow"}}


def decide(rig, decision, reason="", index=-1):
    return rig.do(DecideApproval(rig.approvals()[index].id, decision, reason, by=THE_OWNER))


@pytest.mark.parametrize(
    ("permission", "orchestrator", "assignment"),
    [("allow", True, True), ("ask", False, True), ("deny", False, False)],
)
def test_rule_17_who_is_offered_a_tool(tmp_path, permission, orchestrator, assignment):
    rig = Rig(tmp_path, ada={"tools": {"web_*": permission}})
    job = rig.delegate()
    rig.send()
    assert ("web_fetch" in rig.ask().tools) == orchestrator
    assert ("web_fetch" in rig.ask(job).tools) == assignment


def test_rule_17_a_new_deny_holds_at_once(rig):
    job = rig.delegate()
    rig.answer(SHELL, job)
    rig.configure(ada={"tools": {"shell": "deny"}})
    assert rig.approvals()[0].state == "cancelled"
    assert "denied" in rig.ask(job).results[0]["error"]


def test_rule_18_an_approval_is_for_one_call_and_survives_a_restart(rig):
    job = rig.delegate()
    rig.answer(SHELL, job)
    [asked] = rig.approvals()
    assert asked.arguments == {"command": "make deploy"} and asked.id in rig.said("system")[0]
    rig.restart()
    assert (rig.approvals(), rig.orders) == ([asked], {})

    assert decide(rig, "allow").decided_by == "owner"
    rig.result({"exit_code": 0}, job)
    rig.answer(SHELL, job)
    assert [it.state for it in rig.approvals()] == ["allowed", "pending"]
    with pytest.raises(Refusal, match="already allowed"):
        decide(rig, "deny", index=0)


def test_rule_18_a_denial_is_the_result_with_its_reason(rig):
    job = rig.delegate()
    rig.answer(SHELL, job)
    decide(rig, "deny", "not on a Friday")
    assert rig.ask(job).results == [{"error": "denied by owner: not on a Friday"}]


def test_rule_18_an_approval_expires_even_while_the_host_is_down(rig):
    job = rig.delegate()
    rig.answer(SHELL, job)
    rig.wait(7 * 86400 - 1)
    assert rig.approvals()[0].state == "pending"
    rig.restart(after_seconds=1)
    assert rig.approvals()[0].state == "expired" and "expired" in rig.ask(job).results[0]["error"]


def test_rule_18_a_stop_cancels_it_and_a_late_answer_runs_nothing(rig):
    job = rig.delegate()
    rig.answer(SHELL, job)
    rig.do(StopAssignment(job, by=THE_OWNER))
    with pytest.raises(Refusal, match="cancelled"):
        decide(rig, "allow")
    assert rig.order(job) is None


def test_an_allow_rule_spares_the_approval_but_not_after_an_outsiders_text(tmp_path):
    rig = Rig(tmp_path, ada={"allow_commands": ["make deploy"]})
    for job in (rig.delegate(), rig.delegate(trusted=False)):
        rig.answer(SHELL, job)
    assert [it.activity for it in rig.assignments()] == ["running", "awaiting_approval"]


def test_rule_29_an_outsiders_text_makes_allow_ask_along_the_whole_chain(tmp_path):
    rig = Rig(tmp_path, ada=ALLOWED)
    first = rig.delegate(trusted=False)
    rig.answer(report("completed"), first)
    assert "Delegate" in rig.use("web_fetch", url="http://127.0.0.1:9/")["error"]
    second = rig.use("create_assignment", title="next", instructions="Go on.")["assignment_id"]
    rig.answer(SHELL, second)
    assert [it.assignment_id for it in rig.approvals()] == [second]


def test_rule_29_a_strangers_message_in_the_owners_harvest_costs_the_owners_rights(tmp_path):
    rig = Rig(tmp_path, ada=ALLOWED)
    rig.send("psst", sender="stranger", trusted=False, addressed=False)
    tainted, clean = rig.delegate(), rig.delegate()
    rig.answer(SHELL, tainted)
    rig.answer(SHELL, clean)
    assert rig.order(tainted) is None and isinstance(rig.order(clean), RunTool)
