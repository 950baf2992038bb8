import errno

import pytest
from simulation.run import Simulation
from support.rig import Rig, report

from wakeful.core.erasure import retention
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Image, Usage
from wakeful.core.sources.files import File
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit, RepairSource
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.outcomes import RecordSummary
from wakeful.models.scripted import call
from wakeful.tools.builtin.outputs import output_file, remove_forgotten

SECRET = 'my "PIN" is\n4711-SECRET'
DAY = 86400


def holding(rig, text="SECRET"):
    return [record.type for record in rig.disk.facts if text in record.text]


def summarise(rig, summary):
    order = rig.orders.pop(rig.order().turn.id)
    kept = (rig.disk.last_seq(),)
    rig.do(RecordSummary(order.turn.id, order.flight, "default", Usage(), 0, summary, kept))


def test_forgetting_a_source_erases_its_copies_and_the_bot_goes_on(rig):
    rig.send("keep me")
    rig.answer("kept reply")
    source = rig.send(SECRET, key="first")
    rig.use("read_inbox", id=source.id, offset=12)
    job = rig.use("create_assignment", title="job", instructions=f"Use {SECRET}")["assignment_id"]
    rig.trouble("lasting")
    rig.do(RepairSource(source.id, "retry", by=THE_OWNER), key="second")
    rig.answer(call("shell", command=SECRET), job)
    rig.answer(f"You said {SECRET}")
    rig.send("later")
    summarise(rig, "They gave a SECRET number.")
    rig.answer()

    assert "journal compact" in rig.do(ForgetSource(source.id, by=THE_OWNER)).note
    assert holding(rig) == []
    assert rig.approvals()[0].state == "cancelled"
    assert rig.said()[0] == "kept reply" and rig.sources()[0].text == "keep me"
    assert rig.send(SECRET, key="first").id == source.id
    rig.send("still there?")
    assert "still there?" in rig.ask().news and rig.ask(job)


def test_forgetting_a_report_erases_the_call_that_made_it(rig):
    job = rig.delegate()
    rig.answer(report("progress", SECRET), job)
    rig.do(ForgetSource(rig.sources(kind="report")[0].id, by=THE_OWNER))
    assert holding(rig) == []
    assert rig.sources(kind="report")[0].state == "dismissed"


def test_forgetting_a_short_text_erases_nothing_that_merely_contains_it(rig):
    source = rig.send("ok")
    rig.answer("ok, I booked it")
    assert rig.do(ForgetSource(source.id, by=THE_OWNER)).erased == 1


def test_forgetting_a_source_erases_its_files(rig):
    origin = Origin("ada", "dm", "message", "human", "owner")
    source = rig.do(Admit(origin, "", (File("SECRET.png", "image/png", b"\x89PNG"),), by=THE_OWNER))
    assert rig.ask().request.entries[0].images == (Image("image/png", "iVBORw=="),)
    rig.do(ForgetSource(source.id, by=THE_OWNER))
    assert not any("iVBORw" in record.text for record in rig.disk.facts)
    assert holding(rig) == [] and rig.ask().request.entries[0].images == ()


def test_forgetting_a_conversation_stops_its_work_and_leaves_the_others(rig):
    rig.send("elsewhere", conversation="chat")
    rig.answer()
    rig.send("SECRET 1")
    job = rig.use("create_assignment", title="SECRET 2", instructions="SECRET 3")["assignment_id"]
    rig.answer(report("progress", "SECRET 4"), job)
    rig.answer(call("shell", command="SECRET 5"), job)
    rig.use("send_assignment_request", assignment_id=job, text="SECRET 6")
    rig.event(text="SECRET 7")

    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    rig.wait(DAY)
    assert (holding(rig), rig.orders) == ([], {})
    assert holding(rig, "elsewhere") == ["source_admitted"]
    rig.send("afresh")
    assert len(rig.ask().request.entries) == 1
    with pytest.raises(Refusal, match="no Conversation"):
        rig.do(ForgetConversation("ada", "typo", by=THE_OWNER))


def test_retention_erases_by_age_with_the_summaries_and_then_rests(tmp_path):
    rig = Rig(tmp_path, ada={"retention_days": 30}, bob={})
    for bot in ("ada", "bob"):
        rig.send(f"old {bot}", bot)
        rig.answer(f"old {bot} reply", bot)
    rig.wait(20 * DAY)
    rig.send("young")
    summarise(rig, "old ada, summarised")
    rig.answer()
    rig.wait(9 * DAY)
    assert len(holding(rig, "old ada")) == 4

    rig.restart(after_seconds=DAY)
    rig.wait(DAY)
    assert holding(rig, "old ada") == []
    assert len(holding(rig, "old bob")) == 3 and holding(rig, "young")
    for _ in range(60):
        rig.wait(DAY)
    seq = rig.disk.last_seq()
    for _ in range(100):
        rig.wait(DAY)
    assert (holding(rig, "young"), rig.disk.last_seq()) == ([], seq)


def test_retention_takes_a_source_out_of_a_transcript_that_is_younger_than_it(tmp_path):
    rig = Rig(tmp_path, ada={"retention_days": 30})
    rig.send("SECRET", addressed=False)
    rig.wait(20 * DAY)
    rig.send("young")
    cached = Transcript.before(rig.disk, "ada/dm", 0)
    rig.answer()
    rig.send("younger")
    summarise(rig, "There was a SECRET.")
    rig.answer()
    rig.wait(12 * DAY)
    cached.catch_up(rig.disk)
    assert holding(rig) == [] and "SECRET" not in str(cached.entries)


def test_retention_reads_no_young_file_and_few_old_ones_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "CHARACTERS_AT_ONCE", 10_000)
    rig = Rig(tmp_path, ada={"retention_days": 30})
    aside = Origin("ada", "dm", "message", "human", "owner", addressed=False)
    for _ in range(10):
        rig.do(
            Admit(aside, "", (File("SECRET.pdf", "application/pdf", bytes(6000)),), by=THE_OWNER)
        )
    read, record, files_left = [], rig.disk.record, [10]
    monkeypatch.setattr(rig.disk, "record", lambda seq: read.append(record(seq)) or read[-1])
    rig.restart(after_seconds=DAY)
    assert sum(len(it.text) for it in read) == 0
    for seconds in (30 * DAY, *[1] * 10):
        rig.wait(seconds)
        files_left.append(len(holding(rig, "AAAA")))
    assert files_left[1] >= 8 and files_left[-1] == 0 and holding(rig) == []


def test_a_forgotten_output_is_removed_on_a_full_disk_too(rig, tmp_path, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    rig.send()
    rig.use("list_assignments")
    saved = output_file(tmp_path, rig.order().turn.answer, 0)
    saved.parent.mkdir(parents=True)
    saved.write_text("SECRET")
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    monkeypatch.setattr("wakeful.tools.atomic_files.replace", full)
    remove_forgotten(tmp_path, rig.disk)
    assert not saved.exists()


@pytest.mark.parametrize("seed", range(6))
def test_forgetting_each_conversation_leaves_no_text_that_belongs_to_one(seed):
    run = Simulation(seed, steps=150).run()

    def left():
        return {
            run.disk.place_of(it)
            for it in run.disk.facts
            if it.text and it.fact.text_owner == "conversation" and it.fact.text_indexes(run.disk)
            # Forgetting failed work clears its Alert, which the Host says in its own words.
            if not it.text.startswith("Cleared: ")
        }

    assert left()
    for place in sorted(left(), key=str):
        run.decide(ForgetConversation(place.bot, place.conversation, by=THE_OWNER))
        run.flush()
        assert place not in left()
