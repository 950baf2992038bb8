import pytest
from support.rig import Rig, report, together

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.bots.pausing import SetPause
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Usage
from wakeful.core.turns.stopping import ResumeAssignment, StopAssignment
from wakeful.inspector.redaction import Redactor
from wakeful.models.scripted import call, say

SHELL = call("shell", command="true")
JOB = {"title": "job", "instructions": "Do it."}


def request_to(rig, job):
    return rig.ask(job).news.partition("\n\n[Local time")[0]


def test_rule_12_reports_go_to_the_conversation_that_asked(rig):
    job = rig.delegate(conversation="chat")
    assert request_to(rig, job) == "Do the job."
    rig.answer(report("completed", "42"), job)
    assert job in rig.ask().news
    rig.answer("it is 42")
    assert rig.said(conversation="chat") == ["started", "it is 42"]


def test_rule_13_past_the_limit_creation_fails_and_one_notice_says_when_a_slot_frees(tmp_path):
    rig = Rig(tmp_path, {"max_running_assignments": 1})
    job = rig.delegate(conversation="first")
    rig.send()
    refusals = [rig.use("create_assignment", **JOB) for _ in range(2)]
    assert [(it["running"], it["limit"], "error" in it) for it in refusals] == [(1, 1, True)] * 2
    rig.answer()
    rig.restart()
    assert rig.sources(status="slot_free") == []
    rig.answer(report("blocked", expects_reply=True), job)
    assert [(it.conversation, it.wake) for it in rig.sources(status="slot_free")] == [("dm", "now")]


def test_rule_13_waiting_for_a_person_holds_no_slot_and_going_on_needs_one(tmp_path):
    rig = Rig(tmp_path, {"max_running_assignments": 1})
    first = rig.delegate()
    rig.answer(SHELL, first)
    second = rig.delegate()
    rig.do(DecideApproval(rig.approvals()[0].id, "allow", "", by=THE_OWNER))
    assert [it.activity for it in rig.assignments()] == ["held", "running"]
    rig.answer("done", second)
    assert rig.order(first).tool.name == "shell"


def test_rule_14_a_completed_report_wakes_while_its_turn_goes_on(rig):
    job = rig.delegate()
    rig.answer(report("completed"), job)
    assert rig.order() and rig.ask(job).results == [{"report_id": rig.sources(kind="report")[0].id}]


def test_rule_14_expects_reply_ends_the_turn_after_the_steps_other_calls(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"shell": "allow"}})
    job = rig.delegate()
    rig.answer(together(report("blocked", "which?", expects_reply=True), SHELL), job)
    rig.result({"output": "ran"}, job)
    assert rig.assignments()[0].activity == "idle" and rig.sources(kind="notice") == []
    rig.use("send_assignment_request", assignment_id=job, text="blue")
    assert (request_to(rig, job), rig.order(job).turn.number) == ("blue", 2)


def test_rule_14_a_request_joins_a_running_turn_or_starts_another(rig):
    job = rig.delegate()
    rig.send()
    rig.use("send_assignment_request", assignment_id=job, text="joins")
    rig.answer(report("progress"), job)
    assert (request_to(rig, job), rig.order(job).turn.number) == ("joins", 1)
    rig.use("send_assignment_request", assignment_id=job, text="too late")
    rig.answer("bye", job)
    assert (request_to(rig, job), rig.order(job).turn.number) == ("too late", 2)


@pytest.mark.parametrize(
    ("steps", "notices"),
    [
        ([report("completed"), say("bye")], ["completed"]),
        ([report("completed"), report("failed"), say("bye")], ["completed"]),
        ([report("failed"), say("bye")], []),
        ([report("blocked"), say("bye")], []),
        ([report("progress", expects_reply=True)], []),
        ([report("progress"), say("bye"), report("completed"), say("bye")], ["completed"]),
        ([say("the answer")], ["unreported"]),
    ],
)
def test_rule_15_the_first_row_that_fits_gives_the_notice(rig, steps, notices):
    job = rig.delegate()
    for step in steps:
        rig.answer(step, job)
    assert rig.order(job) is None
    assert [it.status for it in rig.sources(kind="notice")] == notices


def test_rule_15_only_progress_is_reminded_once_then_posted_with_no_wake(rig):
    job = rig.delegate()
    rig.answer(report("progress"), job)
    rig.answer("more later", job)
    assert "outcome" in rig.ask(job).news
    rig.answer("really, later", job)
    assert "really, later" in rig.said("system")[0]
    assert (rig.orders, rig.sources(kind="notice")) == ({}, [])


def test_rule_15_only_reports_since_the_last_request_count(rig):
    job = rig.delegate()
    rig.answer(report("completed"), job)
    rig.use("send_assignment_request", assignment_id=job, text="one more thing")
    rig.use("report_to_orchestrator", job, status="bad", summary="x")
    rig.answer("did that too", job)
    assert [(it.status, it.text) for it in rig.sources(kind="notice")] == [
        ("unreported", "did that too")
    ]


def test_rule_16_the_paired_notice_never_starts_a_turn_whatever_the_policy(tmp_path):
    rig = Rig(tmp_path, ada={"policy": [{"name": "all", "wake": "now"}]})
    job = rig.delegate()
    rig.answer(report("completed"), job)
    rig.answer()
    rig.answer("bye", job)
    rig.wait(86400)
    [done], [notice] = rig.sources(kind="report"), rig.sources(kind="notice")
    assert (notice.state, notice.related_report_id, rig.order()) == ("pending", done.id, None)
    rig.send()
    assert notice.id in rig.ask().news


def test_rule_16_a_failure_after_a_completed_report_is_news(rig):
    job = rig.delegate()
    rig.answer(report("completed"), job)
    rig.answer()
    rig.trouble("lasting", job, "out of credit")
    assert "out of credit" in rig.ask().news


def test_rule_25_what_a_person_stopped_only_a_person_starts_again(rig):
    job = rig.delegate()
    rig.do(StopAssignment(job, by=THE_OWNER))
    assert rig.order(job) is None
    rig.use("stop_assignment", assignment_id=job)
    assert "person" in rig.use("send_assignment_request", assignment_id=job, text="go")["error"]
    rig.do(ResumeAssignment(job, "carry on", by=THE_OWNER))
    assert "carry on" in rig.ask(job).news


def test_rule_28_a_bot_sees_only_this_conversations_assignments_and_sources(rig):
    job = rig.delegate()
    rig.send(conversation="chat")
    assert rig.use("list_assignments") == {"assignments": []}
    for tool in ("inspect_assignment", "stop_assignment"):
        assert "error" in rig.use(tool, assignment_id=job)
    assert "error" in rig.use("read_inbox", id=rig.sources()[0].id)
    rig.answer()
    rig.send()
    assert rig.use("inspect_assignment", assignment_id=job)["activity"] == "running"


@pytest.mark.parametrize("held_by", ["a pause", "its budget"])
def test_rule_13_a_held_bot_does_not_keep_slots_from_the_others(tmp_path, held_by):
    rig = Rig(tmp_path, {"max_running_assignments": 1}, ada={}, bob={})
    held = rig.delegate()
    rig.do(SetPause("ada", held_by == "a pause", by=THE_OWNER))
    rig.answer(report("progress"), held, Usage(100 if held_by == "a pause" else 10_000_000))
    other = rig.delegate("bob")
    rig.do(SetPause("ada", False, by=THE_OWNER))
    rig.wait(86400)
    assert list(rig.orders) == [rig.order(other).turn.id]
    rig.answer("done", other)
    assert rig.order(held)


def test_a_redacted_export_keeps_the_status_of_reports_and_notices(rig):
    job = rig.delegate()
    rig.answer(report("progress"), job)
    rig.trouble("lasting", job)
    facts = [it.fact for it in rig.disk.facts if it.type == "source_admitted"]
    assert [Redactor().fields(it.origin)["status"] for it in facts] == ["", "progress", "failed"]
