import pytest
from support.journals import cli
from support.rig import Rig, report

from wakeful.core.bots.pausing import SetPause
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.kernel.reader import PAGE
from wakeful.core.prompt import Usage
from wakeful.core.sources.rules import RepairInbox
from wakeful.core.sources.tables import SOURCES
from wakeful.core.tickets.cases import CreateTicket
from wakeful.core.tickets.delegations import Delegate
from wakeful.inspector.why import why

RULES = [
    {"name": "quiet", "match": {"topic": "log"}, "wake": "silent"},
    {"name": "aside", "match": {"topic": "metric"}, "wake": "passive"},
    {"name": "cool", "match": {"topic": "alarm"}, "wake": "now", "cooldown_seconds": 60},
]


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, ada={"policy": RULES, "budget": {"tokens_per_day": 5000}})


def standing(rig, source):
    return why(rig.disk, source.id, now=rig.now).standing


def test_a_reply_leads_back_through_the_assignment_to_the_request_and_to_nothing_else(rig):
    rode_along = rig.event("metric")
    assignment = rig.delegate()
    rig.answer(report("progress"), assignment)
    rig.answer(report("completed"), assignment)
    rig.answer("It is done.")
    reply = next(it for it in rig.disk.facts if it.text == "It is done.")
    steps = why(rig.disk, f"msg_{reply.seq}").steps
    assert [step.type for step in steps] == [
        *("message_sent", "turn_started", "source_admitted"),
        *("turn_started", "request_sent", "turn_started", "source_admitted"),
    ]
    rules = [waker.rule for step in steps for waker in step.woke_by]
    assert rules == ["default:report", "default:message"]
    printed = cli(rig, "journal", "why", steps[0].id)
    _, request, progress, outcome = rig.sources()
    assert all(it in printed for it in (request.id, outcome.id, assignment, *rules))
    assert rode_along.id not in printed and progress.id not in printed


def test_a_watch_a_schedule_and_a_ticket_are_told_in_words(tmp_path):
    watch = {"name": "scans", "every_seconds": 60, "folder": "incoming", "text": "File these."}
    schedule = {"name": "brief", "cron": "0 8 * * *", "text": "Brief me."}
    rig = Rig(tmp_path, ada={"watches": [watch], "schedules": [schedule]})
    ticket = rig.do(CreateTicket(title="Greet", by=THE_OWNER)).id
    rig.do(Delegate(id=ticket, bot="ada", by=THE_OWNER))
    kinds = "watch_set", "schedule_set", "ticket_delegated"
    seqs = [str(it.seq) for it in rig.disk.facts if it.type in kinds]
    printed = "".join(cli(rig, "journal", "why", it) for it in seqs)
    assert "a watch was set for ada in dm (scans, every 60 s)" in printed
    assert "| folder incoming: File these." in printed
    assert "a schedule was set for ada in dm (brief, at 0 8 * * * UTC)" in printed
    assert f"owner delegated {ticket} to ada" in printed and "=" not in printed


def test_a_digest_says_how_full_it_is_and_then_that_each_source_woke_the_turn(rig):
    first, second = rig.event(), rig.event()
    waiting = standing(rig, second)
    assert waiting.waits_for == "digest" and "2 of 20" in waiting.summary
    assert waiting.until.timestamp() == rig.now + 600
    rig.wait(600)
    woke_by = why(rig.disk, standing(rig, second).turn_id).steps[0].woke_by
    assert [waker.id for waker in woke_by] == [first.id, second.id]


def test_a_pending_source_says_what_it_is_waiting_for(rig):
    assert standing(rig, rig.event("log")).waits_for == "reading"
    assert standing(rig, rig.event("metric")).waits_for == "next_turn"
    rig.event("alarm")
    assert standing(rig, rig.event("alarm")).waits_for == "cooldown"
    message = rig.send()
    assert standing(rig, message).turn_id == rig.turns()[0].id
    rig.do(SetPause("ada", True, by=THE_OWNER))
    rig.answer(usage=Usage(6000))
    assert standing(rig, message).waits_for == "resume"
    rig.do(SetPause("ada", False, by=THE_OWNER))
    assert standing(rig, message).waits_for == "budget"


def test_a_source_in_a_backlog_is_explained_without_reading_all_of_it(rig, monkeypatch):
    rig.do(SetPause("ada", True, by=THE_OWNER))
    sources = [rig.event("metric"), *(rig.event() for _ in range(20)), rig.send(conversation="b")]
    live_rows = rig.disk.live_rows
    monkeypatch.setattr(rig.disk, "live_rows", lambda it: live_rows(it) if it != SOURCES else 1 / 0)
    assert [standing(rig, it).waits_for for it in sources] == ["next_turn", *["resume"] * 21]


def test_a_digest_is_counted_past_the_first_page_of_a_backlog(rig):
    rig.do(SetPause("ada", True, by=THE_OWNER))
    first = rig.event()
    for _ in range(PAGE):
        rig.event("metric")
    assert "2 of 20" in standing(rig, rig.event()).summary
    rig.send()
    assert standing(rig, first).waits_for == "resume"


def test_the_budgets_reserve_is_for_a_conversation_in_which_a_person_waits(rig):
    rig.send()
    rig.answer(usage=Usage(4900))
    alarm = rig.event("alarm", conversation="b")
    assert standing(rig, alarm).waits_for == "budget"
    for number in range(4):
        rig.send(conversation=f"busy-{number}")
    rig.send(conversation="b")
    assert standing(rig, alarm).waits_for == "turn"


def test_a_failed_turn_says_why_and_its_retry_says_that_a_person_woke_it(rig):
    source = rig.send()
    rig.trouble("lasting", message="no such model")
    assert "wakeful retry" in standing(rig, source).summary
    assert "no such model" in standing(rig, rig.turns()[0]).summary
    rig.do(RepairInbox("ada", "retry", by=THE_OWNER))
    assert "retried by a person" in cli(rig, "journal", "why", rig.turns()[1].id)


def test_why_needs_no_valid_yaml(rig):
    source = rig.event()
    (rig.path / "wakeful.yaml").write_text("{{{")
    assert "default:event" in cli(rig, "journal", "why", source.id)


@pytest.mark.parametrize("id", ["turn_000002", "src_999999", "0", "hello", "", "src_²", "9" * 30])
def test_an_id_of_nothing_is_refused(rig, id):
    assert rig.send().id == "src_000002"
    with pytest.raises(Refusal):
        why(rig.disk, id)
