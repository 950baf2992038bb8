import pytest
from support.rig import Rig, report, together

from wakeful.core.turns.effects import AskModel
from wakeful.models.scripted import call

START = call("create_assignment", title="job", instructions="Do it.", reply="On it.")


def test_a_delegated_job_takes_three_model_calls(rig):
    rig.send()
    rig.answer(START)
    assert (rig.said(), rig.order()) == (["On it."], None)
    [job] = rig.assignments()
    rig.answer(report("completed", "42", final=True), job.id)
    rig.answer("It is 42.")
    assert rig.orders == {} and rig.said() == ["On it.", "It is 42."]
    assert [(it.kind, it.state) for it in rig.sources()] == [
        (kind, "handled") for kind in ("message", "report", "notice")
    ]


@pytest.mark.parametrize("calls", [(START, START), (call("nope"), START), (START, call("nope"))])
def test_no_promise_is_sent_if_a_call_of_the_step_fails(tmp_path, calls):
    rig = Rig(tmp_path, {"max_running_assignments": 1})
    rig.send()
    rig.answer(together(*calls))
    rig.restart()
    assert rig.said() == []
    rig.use("list_assignments")
    rig.answer("Only one has started.")
    assert rig.said() == ["Only one has started."]


def test_a_request_can_reply_too_and_a_reply_given_twice_is_sent_once(rig):
    job = rig.delegate()
    rig.send()
    more = call("send_assignment_request", assignment_id=job, text="More.", reply="On it.")
    rig.answer(together(more, START))
    assert (rig.said(), rig.order()) == (["started", "On it."], None)


def test_a_final_report_does_not_end_a_turn_with_work_or_a_result_still_to_see(rig):
    job = rig.delegate()
    rig.answer(report("progress", final=True), job)
    rig.answer(together(call("read_file", path="a"), report("completed", final=True)), job)
    rig.result({"text": "a surprise"}, job)
    assert isinstance(rig.order(job), AskModel)


def test_a_later_turn_reads_that_the_reply_was_sent(rig):
    rig.send()
    rig.answer(START)
    rig.send("And?")
    (result,) = (it.text for it in rig.ask().request.entries if "assignment_id" in it.text)
    assert '"reply":"Sent, which ended this Turn."' in result and "not sent" not in result
