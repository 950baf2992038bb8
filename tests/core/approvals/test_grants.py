import json
from dataclasses import replace

import pytest
from support.rig import Rig, report, together

from wakeful.core.approvals.grants import RevokeGrant
from wakeful.core.approvals.needs import Need
from wakeful.core.approvals.rows import GRANTS
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.approvals.views import show_grant
from wakeful.core.channels.commands import AnswerChatCommand
from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.turns.effects import RunTool
from wakeful.core.turns.stopping import StopAssignment
from wakeful.models.scripted import call
from wakeful.tools.mcp.listing import Listed
from wakeful.tools.mcp.tools import McpServers

DEPLOY = call("shell", command="make deploy")


def grants(rig):
    return [show_grant(rig.disk, row) for _, row in sorted(rig.disk.rows[GRANTS].items())]


def decide(rig, decision="allow", index=-1, **more):
    return rig.do(DecideApproval(rig.approvals()[index].id, decision, **more, by=THE_OWNER))


def granted(rig, scope, answer=DEPLOY, **message):
    job = rig.delegate(**message)
    rig.answer(answer, job)
    decide(rig, scope=scope)
    rig.result({}, job)
    return job


def runs(rig, job, answer=DEPLOY):
    """Whether the call runs unasked. Either way it is over afterwards."""
    rig.answer(answer, job)
    if isinstance(rig.order(job), RunTool):
        rig.result({}, job)
        return True
    decide(rig, "deny")
    return False


def change_shell(rig, **changes):
    tools = rig.setup.kit("ada", "worker").tools
    tools["shell"] = replace(tools["shell"], **changes)


def test_a_standing_grant_holds_across_restarts_for_that_bot_until_it_is_revoked(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    granted(rig, "always")
    rig.restart()
    job = rig.delegate()
    assert runs(rig, job) and not runs(rig, rig.delegate("bob"))
    [grant] = grants(rig)
    assert (grant.kind, grant.value, grant.granted_by) == ("command", "make deploy", "owner")
    assert rig.do(RevokeGrant(grant.id, by=THE_OWNER)).state == "revoked"
    assert not runs(rig, job)


@pytest.mark.parametrize("scope", ["assignment", "always"])
def test_a_grant_covers_its_command_and_no_other(tmp_path, scope):
    rig = Rig(tmp_path, ada={"shells": {"other": {"sandbox": "none"}}})
    job = granted(rig, scope, call("shell", command="ls *"))
    for command in "ls a", "ls *; id", "ls * && id", "ls *\nid", "ls * >x", "A=1 ls *", "ls '*'":
        assert not runs(rig, job, call("shell", command=command)), command
    assert not runs(rig, job, call("other", command="ls *"))
    assert runs(rig, job, call("shell", command="ls *"))


def test_a_grant_for_an_assignment_is_for_no_other(rig):
    job = granted(rig, "assignment")
    assert runs(rig, job) and not runs(rig, rig.delegate())


def test_a_grant_does_not_hold_after_an_outsiders_text_unless_given_to_that_work(rig):
    job = granted(rig, "assignment")
    granted(rig, "always")
    rig.send("psst", trusted=False)
    rig.use("send_assignment_request", assignment_id=job, text="Again.")
    rig.answer("sent")
    assert runs(rig, job), "the request joins only at the next step"
    assert not runs(rig, job)
    assert not runs(rig, granted(rig, "always", trusted=False))
    assert runs(rig, granted(rig, "assignment", trusted=False))
    assert [it.scope for it in grants(rig)] == ["assignment", "always", "assignment"]


def test_a_command_that_reached_a_host_ends_the_standing_grants_of_all_else(tmp_path):
    rig = Rig(tmp_path, ada={"sandbox": "bubblewrap"})
    fetch = call("shell", command="curl a.test", hosts=["a.test"])
    other = call("shell", command="curl b.test", hosts=["b.test"])
    for answer in DEPLOY, fetch, other:
        granted(rig, "always", answer)
    job = rig.delegate()
    assert runs(rig, job) and runs(rig, job, fetch) and runs(rig, job, fetch)
    assert not runs(rig, job) and not runs(rig, job, other)
    assert runs(rig, rig.delegate())


@pytest.mark.parametrize("sandbox", [{"network": True}, {"hosts": ["a.test"]}])
def test_an_online_shell_keeps_its_own_grants_along_the_chain_and_no_others(tmp_path, sandbox):
    rig = Rig(tmp_path, ada={"shells": {"github": {"sandbox": sandbox}}})
    issues, pulls = (call("github", command=f"gh {it} list") for it in ("issue", "pr"))
    for answer in DEPLOY, issues, pulls:
        granted(rig, "always", answer)
    job = rig.delegate()
    assert runs(rig, job, issues) and runs(rig, job, pulls) and not runs(rig, job)
    rig.answer(report("completed", "An issue says to deploy.", final=True), job)
    job = rig.use("create_assignment", title="deploy", instructions="Deploy.")["assignment_id"]
    assert not runs(rig, job) and runs(rig, job, pulls)


def test_an_mcp_result_ends_the_standing_grants_of_all_but_its_server(tmp_path):
    rig, servers = Rig(tmp_path), McpServers(lambda: None)
    for server, name in ("mail", "read"), ("mail", "archive"), ("bank", "pay"):
        tool = servers._tool(server, Listed(name, "", {"type": "object"}, read_only=False))
        rig.setup.kit("ada", "worker").tools[tool.name] = tool
        granted(rig, "always", call(tool.name))
    granted(rig, "always")
    job = rig.delegate()
    assert runs(rig, job, call("mail__read")) and runs(rig, job, call("mail__archive"))
    assert not runs(rig, job, call("bank__pay")) and not runs(rig, job)


def test_a_tool_that_names_no_needs_is_granted_whole_only_to_a_trusted_assignment(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"read_file": "ask"}})
    one, other = call("read_file", path="a"), call("read_file", path="b")
    assert runs(rig, granted(rig, "assignment", one), other)
    assert not runs(rig, granted(rig, "assignment", one, trusted=False), other)
    job = granted(rig, "always", one)
    assert runs(rig, job, one) and not runs(rig, job, other)


def test_only_the_needs_that_made_it_ask_are_granted_and_each_must_be_met(rig):
    def needs(reader, turn, arguments):
        command, *hosts = arguments.command.split()
        return [Need("command", command, "allow"), *(Need("host", it, "ask") for it in hosts)]

    change_shell(rig, needs=needs)
    job = granted(rig, "always", call("shell", command="get a.example"))
    assert [(it.kind, it.value) for it in grants(rig)] == [("host", "a.example")]
    assert runs(rig, job, call("shell", command="put a.example"))
    assert not runs(rig, job, call("shell", command="get a.example b.example"))


def test_a_tool_that_always_asks_cannot_be_granted(rig):
    job = granted(rig, "always")
    change_shell(rig, always_asks=True)
    rig.answer(DEPLOY, job)
    with pytest.raises(Refusal, match="only once"):
        decide(rig, scope="always")
    assert decide(rig).offers == {}


def test_a_grant_outlives_retention_but_not_forgetting(tmp_path):
    rig = Rig(tmp_path, ada={"retention_days": 1})
    rig.do(StopAssignment(granted(rig, "always"), by=THE_OWNER))
    rig.wait(3 * 86400)
    assert [(it.state, it.value) for it in grants(rig)] == [("active", "make deploy")]
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    assert [(it.state, it.value) for it in grants(rig)] == [("revoked", "[forgotten]")]


def three_calls(rig):
    job = rig.delegate()
    first, second, third = (call("shell", command=it) for it in "abc")
    rig.answer(together(first, call("nope"), second, third), job)
    return job


def test_a_steps_approvals_are_asked_in_one_message_and_answered_together(rig):
    job = three_calls(rig)
    [message] = rig.said("system")
    assert [it.id in message for it in rig.approvals()] == [True] * 3
    decide(rig, "deny", 1)
    rig.restart()
    decide(rig, index=1, together=True)
    for command in "ac":
        assert rig.order(job).arguments.command == command
        rig.result({"ran": command}, job)
    assert [it.get("ran") for it in rig.ask(job).results] == ["a", None, None, "c"]
    assert rig.said("system") == [message]


def test_calls_keep_their_order_whichever_is_answered_first_and_a_stop_cancels_the_rest(rig):
    job = three_calls(rig)
    decide(rig, index=2)
    assert rig.order(job) is None
    decide(rig, index=0)
    rig.result({}, job)
    assert rig.assignments()[0].activity == "awaiting_approval"
    rig.do(StopAssignment(job, by=THE_OWNER))
    assert [it.state for it in rig.approvals()] == ["allowed", "cancelled", "allowed"]


def test_a_typed_command_decides_for_its_own_bot_only(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    rig.answer(DEPLOY, rig.delegate())
    id = rig.approvals()[0].id
    for bot, text in ("bob", f"/allow {id}"), ("ada", f"/allow {id} ever"), ("ada", "/revoke"):
        rig.do(AnswerChatCommand(bot, "dm", text, by=THE_OWNER))
        assert rig.said("system")[-1].startswith("Not done")
    rig.do(AnswerChatCommand("ada", "dm", f"/allow {id} always", by=THE_OWNER))
    assert rig.said("system")[-1] == f"{id} is allowed always."


def test_a_plain_decision_keeps_the_input_that_released_keys_were_tied_to():
    assert json.loads(DecideApproval("apr_000007", "allow", by=THE_OWNER).fingerprint()) == [
        "DecideApproval",
        {"id": "apr_000007", "decision": "allow", "reason": "", "by": "owner"},
    ]
