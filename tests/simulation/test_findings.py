"""Narrow cases that the simulation, or the reasoning behind it, has turned up."""

from support.rig import Rig, report

from wakeful.core.erasure.forgetting import ForgetSource
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Input, Usage
from wakeful.core.transcripts import compaction
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.outcomes import RecordSummary
from wakeful.core.turns.stopping import ResumeAssignment, StopTurn
from wakeful.models.scripted import call

WAKES = [{"name": "all", "match": {"kind": "event"}, "wake": "now"}]


def test_reading_an_old_message_again_does_not_open_the_reserve_for_people(tmp_path):
    rig = Rig(tmp_path, ada={"budget": {"tokens_per_day": 1000}, "policy": WAKES})
    old = rig.send()
    rig.answer()
    rig.event()
    rig.answer(call("read_inbox", id=old.id), usage=Usage(800))
    assert rig.turns()[-1].state == "held"


def test_a_request_outlasts_the_absence_of_its_bots_profile(tmp_path):
    rig = Rig(tmp_path, ada={}, bob={})
    id = rig.delegate()
    rig.do(ResumeAssignment(id, "one more thing", by=THE_OWNER))
    (tmp_path / "bots" / "ada.yaml").unlink()
    rig.configure(bob={})
    rig.answer("finished", id)
    rig.configure(ada={}, bob={})
    assert "one more thing" in rig.ask(id).news


def test_a_transcript_that_a_stop_has_emptied_is_fresh(rig):
    """An actor may read it after the stop, when both are in one commit."""
    rig.send()
    rig.do(StopTurn(rig.turns()[0].id, by=THE_OWNER))
    assert Transcript.before(rig.disk, "ada/dm", 0).is_fresh()


def test_a_summary_that_was_under_way_does_not_bring_back_forgotten_text(rig):
    secret = rig.send("the door code is 4711. " + "and so on " * 1000)
    rig.answer()
    rig.send("next")
    order = rig.order()
    transcript = Transcript.before(rig.disk, "ada/dm", 0)
    plan = compaction.plan(transcript, order.turn, order.kit.size_bytes, 4000, overflowed=True)
    assert "4711" in plan.request.entries[0].text
    rig.do(ForgetSource(secret.id, by=THE_OWNER))
    rig.do(RecordSummary(order.turn.id, order.flight, "default", Usage(9), 0, "4711", plan.kept))
    assert not [record for record in rig.disk.facts if "4711" in record.text]
    assert "next" in rig.ask().news


def test_a_transcript_ends_with_input_when_its_last_call_is_forgotten(rig):
    secret = rig.send("the door code is 4711")
    rig.answer(call("save_note", text="the door code is 4711"))
    rig.do(ForgetSource(secret.id, by=THE_OWNER))
    rig.result({"saved": True}, "ada")
    assert isinstance(rig.ask().request.entries[-1], Input)


def test_forgetting_a_report_reaches_a_kept_transcript_that_shows_its_copy(rig):
    id = rig.delegate()
    rig.answer(report("completed", "the door code is 4711"), id)
    rig.answer(report("progress", "the door code is 4711"), id)
    rig.answer(report("progress", "the door code is 4711"), id)
    kept = Transcript.before(rig.disk, "ada/dm", 0)
    rig.do(ForgetSource(rig.sources(status="progress")[0].id, by=THE_OWNER))
    kept.catch_up(rig.disk)
    assert "4711" not in str(kept.entries)


def test_retention_reaches_a_kept_transcript_that_was_shown_a_source_much_later(tmp_path):
    rig = Rig(tmp_path, ada={"retention_days": 1})
    rig.send("the door code is 4711", addressed=False)
    rig.wait(80_000)
    rig.send("hello")
    kept = Transcript.before(rig.disk, "ada/dm", 0)
    rig.wait(20_000)
    kept.catch_up(rig.disk)
    assert "hello" in str(kept.entries) and "4711" not in str(kept.entries)
