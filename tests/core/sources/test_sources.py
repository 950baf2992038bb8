import pytest
from support.rig import Rig, report

from wakeful.core.bots.pausing import SetPause
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.files import File
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit, RepairInbox, RepairSource
from wakeful.core.turns.stopping import StopAssignment
from wakeful.models.scripted import call


def refused(action):
    with pytest.raises(Refusal) as caught:
        action()
    return caught.value.code


def test_rule_1_a_key_gives_the_first_answer_for_ever(rig):
    first = rig.send("hello", key="k")
    rig.answer()
    rig.restart()
    seq = rig.disk.last_seq()
    assert rig.send("hello", key="k") == first
    assert refused(lambda: rig.send("other", key="k")) == "key_reused"
    assert (rig.disk.last_seq(), rig.order()) == (seq, None)


def test_rule_1_a_refused_request_does_not_use_up_its_key(rig):
    assert refused(lambda: rig.send("  ", key="k")) == "invalid"
    assert rig.send("hello", key="k").text == "hello"


def test_rule_2_a_model_cannot_choose_who_wrote_a_report_or_where_it_goes(rig):
    job = rig.delegate()
    rig.answer(report("progress", author="human", conversation="elsewhere", assignment_turn=9), job)
    [made] = rig.sources(kind="report")
    assert (made.author, made.conversation, made.assignment_turn) == ("bot", "dm", 1)


def test_rule_3_a_later_policy_does_not_reclassify(rig):
    rig.event()
    rig.configure(ada={"policy": [{"name": "all", "wake": "now"}]})
    assert [(it.wake, it.rule) for it in rig.sources()] == [("digest", "default:event")]
    assert rig.order() is None


def test_rule_3_a_digest_wakes_at_its_count_in_one_conversation(rig):
    for _ in range(19):
        rig.event()
        rig.event(conversation="other")
    assert rig.order() is None
    rig.event()
    assert [(len(it.source_ids), it.conversation) for it in rig.turns()] == [(20, "dm")]


def test_rule_3_a_digest_wakes_at_its_age(rig):
    rig.event()
    rig.wait(599)
    assert rig.order() is None
    rig.wait(1)
    assert "green" in rig.ask().news


def test_rule_3_passive_and_digest_sources_ride_along_and_silent_ones_do_not(tmp_path):
    rules = [
        {"name": name, "match": {"topic": name}, "wake": name} for name in ("passive", "silent")
    ]
    rig = Rig(tmp_path, ada={"policy": rules})
    passive, silent, digest = (rig.event(topic) for topic in ("passive", "silent", "other"))
    message = rig.send()
    [turn] = rig.turns()
    assert (turn.source_ids, turn.woke_by) == ([passive.id, digest.id, message.id], [message.id])

    assert [it["id"] for it in rig.use("read_inbox")["sources"]] == [silent.id]
    rig.answer()
    assert {it.state for it in rig.sources()} == {"handled"}


@pytest.mark.parametrize(
    ("made", "wake"),
    [
        (report("progress"), "passive"),
        (report("progress", expects_reply=True), "now"),
        (report("completed"), "now"),
        (report("failed"), "now"),
        (report("blocked"), "now"),
    ],
)
def test_rule_4_a_report_wakes_by_what_it_says(rig, made, wake):
    rig.answer(made, rig.delegate())
    assert [it.wake for it in rig.sources(kind="report")] == [wake]
    assert bool(rig.order()) == (wake == "now")


def test_rule_4_a_stop_wakes_only_if_a_person_made_it(rig):
    first, second = rig.delegate(), rig.delegate()
    rig.send()
    rig.use("stop_assignment", assignment_id=first)
    rig.answer()
    assert rig.order() is None
    rig.do(StopAssignment(second, by=THE_OWNER))
    assert [it.wake for it in rig.sources(status="stopped")] == ["passive", "now"]


def test_rule_4_group_talk_is_passive(rig):
    assert rig.send(addressed=False).wake == "passive"
    assert rig.order() is None


def test_rule_5_a_source_has_its_own_times(rig):
    rig.event()
    rig.wait(600)
    rig.wait(5)
    rig.answer()
    [it] = rig.sources()
    assert (it.observed_at - it.admitted_at).seconds == 600
    assert (it.handled_at - it.observed_at).seconds == 5


def test_rule_5_sources_are_repaired_singly_and_in_bulk(rig):
    events = [rig.event() for _ in range(3)]
    rig.wait(600)
    rig.trouble("lasting")
    assert rig.do(RepairSource(events[0].id, "dismiss", by=THE_OWNER)).state == "dismissed"
    assert refused(lambda: rig.do(RepairSource(events[0].id, "retry", by=THE_OWNER))) == "conflict"
    assert rig.do(RepairInbox("ada", "retry", by=THE_OWNER)).count == 2
    rig.answer()
    assert [it.state for it in rig.sources()] == ["dismissed", "handled", "handled"]


def test_rule_6_an_idle_bot_writes_nothing_and_has_no_timer(rig):
    job = rig.delegate()
    rig.answer(report("completed"), job)
    rig.answer(call("stay_silent"))
    rig.answer("bye", job)
    seq = rig.disk.last_seq()
    rig.wait(400 * 86400)
    assert (rig.disk.last_seq(), rig.orders, rig.engine.timers.next()) == (seq, {}, None)


def test_a_backlog_shuts_out_passive_sources_then_events_and_never_a_person(tmp_path):
    rig = Rig(tmp_path, {"door": {"max_pending": 3}})
    rig.do(SetPause("ada", True, by=THE_OWNER))
    for _ in range(3):
        rig.send(addressed=False)
    assert refused(lambda: rig.send(addressed=False)) == "overloaded"
    for _ in range(3):
        rig.event()
    assert refused(rig.event) == "overloaded"
    assert rig.send().state == "pending"
    assert len(rig.sources()) == 7


def digest_after(**after):
    return {
        "policy": [{"name": "ci", "match": {"kind": "event"}, "wake": "digest", "after": after}]
    }


@pytest.mark.parametrize("restarts", [False, True])
def test_rule_3_a_digest_wakes_when_any_of_its_sources_is_old_enough(tmp_path, restarts):
    rig = Rig(tmp_path, ada=digest_after(seconds=86400))
    for seconds in (60, 3600, 3600):
        rig.event()
        rig.configure(ada=digest_after(seconds=seconds))
    if restarts:
        rig.restart()
    rig.wait(59)
    assert rig.order() is None
    rig.wait(1)
    assert [len(it.source_ids) for it in rig.turns()] == [3]


def test_rule_3_a_lower_count_holds_from_the_next_source_on(tmp_path):
    rig = Rig(tmp_path, ada=digest_after(count=50))
    rig.event()
    rig.configure(ada=digest_after(count=3))
    rig.event()
    assert rig.order() is None
    rig.event()
    assert [len(it.source_ids) for it in rig.turns()] == [3]


def test_a_prompt_names_a_file_without_reading_its_bytes(rig, monkeypatch):
    origin = Origin("ada", "dm", "message", "human", "owner")
    message = Admit(
        origin, "", (File("a.pdf", "application/pdf", b"%" * 90_000),) * 2, by=THE_OWNER
    )
    source = rig.do(message, key="once")
    assert rig.do(message, key="once") == source
    read, record = [], rig.disk.record
    monkeypatch.setattr(rig.disk, "record", lambda seq: read.append(record(seq)) or read[-1])
    assert f"[{source.file_ids[1]}: a.pdf, application/pdf, 90000 bytes]" in rig.ask().news
    assert sum(len(it.text) for it in read) < 1000


def test_rule_8_only_the_newest_passive_events_that_are_left_out_stay_pending(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("wakeful.core.sources.backlog.MAX_LEFT_OUT", 3)
    rule = {"name": "quiet", "match": {"topic": "quiet"}, "wake": "passive"}
    rig = Rig(tmp_path, ada={"policy": [rule]})
    for topic in "digested", "quiet", "quiet", "quiet", "quiet":
        rig.event(topic, trusted=False)
    rig.send()
    events = rig.sources(kind="event")
    assert [it.state for it in events] == ["pending", *["dismissed"] * 2, *["pending"] * 2]
    assert rig.use("read_inbox", id=events[1].id)["text"] == "green"
