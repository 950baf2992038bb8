import pytest
import uvloop
from support.rig import Rig, report, together

from wakeful.core.turns.effects import AskModel
from wakeful.models.scripted import call
from wakeful.tools.base import TurnWorkplace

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


def test_a_reminder_takes_one_call_and_the_host_adds_the_time_that_was_really_set(rig):
    rig.send()
    rig.answer(call("set_schedule", text="Tea.", in_seconds=600, reply="In an hour."))
    assert (rig.said(), rig.order()) == (
        ["In an hour.\n\n(Next: Friday 2027-01-15 12:10 UTC)"],
        None,
    )


@pytest.mark.parametrize(
    ("start", "arguments", "end", "id"),
    [
        ("set_schedule", {"text": "Tea.", "in_seconds": 600}, "cancel_schedule", "schedule_id"),
        ("set_watch", {"text": "Tell.", "folder": "in"}, "cancel_watch", "watch_id"),
        (
            "create_assignment",
            {"title": "a", "instructions": "b"},
            "stop_assignment",
            "assignment_id",
        ),
    ],
)
def test_calling_something_off_takes_one_call(rig, start, arguments, end, id):
    rig.send()
    made = rig.use(start, **arguments)
    assert "error" in rig.use(end, **{id: "none"}, reply="Untrue.")
    rig.answer(call(end, **{id: made[id]}, reply="Called off."))
    assert (rig.said(), rig.order()) == (["Called off."], None)


def test_a_watch_replies_only_if_it_needs_no_approval(rig):
    rig.send()
    rig.answer(call("set_watch", text="Tell.", folder="in", reply="Watching the folder."))
    rig.send()
    rig.answer(together(call("set_watch", text="Tell.", command="df", reply="Watching."), START))
    assert rig.said() == ["Watching the folder."]
    assert "no reply was sent" in rig.ask().results[0]["caveat"]


def run_tool(rig):
    order = rig.order()
    place = TurnWorkplace(
        home=order.home,
        bot="ada",
        conversation="dm",
        role="orchestrator",
        workspace=order.workspace,
        turn=order.turn,
        disk=rig.disk,
    )
    return uvloop.run(order.tool.run(place, order.arguments))


def test_a_note_replies_once_though_a_crash_comes_after_it_is_written(rig):
    rig.send()
    rig.answer(call("save_note", text="Likes tea.", reply="Noted."))
    run_tool(rig)
    rig.restart()
    assert rig.said() == []
    rig.result(run_tool(rig), "ada")
    assert (rig.said(), rig.order()) == (["Noted."], None)


def test_a_note_that_deletes_nothing_holds_back_every_reply_of_its_step(rig):
    rig.send()
    rig.answer(together(call("save_note", text="", replaces="Tea.", reply="Forgotten."), START))
    rig.result(run_tool(rig), "ada")
    assert rig.said() == [] and "no such whole line" in rig.ask().results[0]["outcome"]


def test_a_correction_that_leaves_the_wrong_line_holds_back_its_reply(rig):
    rig.send()
    rig.answer(call("save_note", text="Likes tea.\nLikes rum."))
    rig.result(run_tool(rig), "ada")
    rig.answer(call("save_note", text="Likes tea.", replaces="Rum", reply="Corrected."))
    rig.result(run_tool(rig), "ada")
    assert rig.said() == [] and "removed no line" in rig.ask().results[0]["caveat"]


def test_a_result_that_is_cut_holds_back_the_reply(tmp_path):
    rig = Rig(tmp_path, ada={"limits": {"tool_output_bytes": 1024}})
    rig.send()
    for _ in range(2):
        rig.use("create_assignment", title="\N{HOT BEVERAGE}" * 200, instructions="Do it.")
    rig.answer(together(call("list_assignments"), START))
    assert rig.said() == [] and "cut" in rig.ask().results[-2]


def test_an_assignment_is_offered_no_reply_and_cannot_end_its_turn_with_one(rig):
    job = rig.delegate()
    assert not any(
        "reply" in it.parameters["properties"] for it in rig.ask(job).request.prompt.tools
    )
    assert "reply" not in rig.use("set_schedule", job, text="Tea.", in_seconds=600, reply="Set.")
