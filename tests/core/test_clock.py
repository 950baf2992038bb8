"""A wrong clock does no lasting harm, forward or back."""

import pytest
from support.rig import NOON, Rig

from wakeful.core.channels.read_marks import MoveMark, read_until
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.prompt import Usage
from wakeful.core.schedules.rules import CancelSchedule
from wakeful.inspector.log import last_seq_before
from wakeful.models.scripted import call

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
HOURLY = {"name": "tea", "every_seconds": HOUR, "text": "Tea.", "plain": True}
DAILY = {"name": "tea", "cron": "0 13 * * *", "timezone": "UTC", "text": "Tea.", "plain": True}


@pytest.fixture(params=["running", "stopped"])
def jump(request):
    def jump(rig, seconds):
        if request.param == "stopped":
            rig.restart(after_seconds=seconds)
        else:
            rig.set_clock(seconds)

    return jump


def run_for(rig, seconds):
    end = rig.now + seconds
    while (due := rig.engine.timers.next()) is not None and due <= end:
        rig.wait(max(due - rig.now, 0))
    rig.wait(end - rig.now)


def talk(rig, text, tokens=100):
    rig.send(text)
    rig.answer(usage=Usage(tokens))


@pytest.mark.parametrize("whose", ["bot", "host"])
def test_a_budget_is_not_refilled_and_still_renews(tmp_path, jump, whose):
    budget = {"budget": {"tokens_per_day": 1000}}
    rig = Rig(tmp_path, budget) if whose == "host" else Rig(tmp_path, ada=budget)
    talk(rig, "one", 600)
    jump(rig, YEAR)
    talk(rig, "two", 600)
    jump(rig, -YEAR)
    rig.send("three")
    assert rig.order() is None
    run_for(rig, 12 * HOUR)
    assert rig.order()


@pytest.mark.parametrize("error", [YEAR, -YEAR])
@pytest.mark.parametrize(("entry", "times"), [(HOURLY, 48), (DAILY, 2)])
def test_a_schedule_keeps_its_times_afterwards(tmp_path, jump, error, entry, times):
    rig = Rig(tmp_path, ada={"schedules": [entry]})
    jump(rig, error)
    jump(rig, -error)
    before = len(rig.said())
    run_for(rig, 2 * DAY)
    assert before <= 1 and len(rig.said()) - before == times


@pytest.mark.parametrize("entry", [HOURLY, DAILY])
def test_a_small_step_back_fires_nothing_twice(tmp_path, jump, entry):
    rig = Rig(tmp_path, ada={"schedules": [entry]})
    run_for(rig, HOUR)
    jump(rig, -120)
    run_for(rig, 600)
    assert rig.said() == ["Tea."]


def test_a_reminder_set_on_a_wrong_clock_keeps_its_wait(tmp_path, jump):
    rig = Rig(tmp_path)
    jump(rig, YEAR)
    rig.send()
    rig.use("set_schedule", text="Stretch.", plain=True, in_seconds=600)
    rig.answer()
    jump(rig, -YEAR)
    rig.restart()
    run_for(rig, 599)
    assert "Stretch." not in rig.said()
    run_for(rig, 1)
    assert "Stretch." in rig.said()


@pytest.mark.parametrize("is_put_right", [True, False])
def test_a_far_jump_past_a_reminder_waits_a_day_to_be_put_right(tmp_path, jump, is_put_right):
    rig = Rig(tmp_path)
    rig.send()
    rig.use("set_schedule", text="Stretch.", plain=True, in_seconds=7 * DAY)
    rig.answer()
    jump(rig, YEAR)
    if is_put_right:
        jump(rig, -YEAR)
    run_for(rig, (7 if is_put_right else 1) * DAY - 1)
    assert rig.said() == ["ok"]
    run_for(rig, 1)
    assert [("Late" in it) for it in rig.said()[1:]] == [not is_put_right]


def test_a_digest_and_a_cooldown_do_not_wait_for_a_wrong_date(tmp_path, jump):
    rule = {"name": "red", "match": {"topic": "red"}, "wake": "now", "cooldown_seconds": 60}
    rig = Rig(tmp_path, ada={"policy": [rule]})
    jump(rig, YEAR)
    rig.event("red")
    rig.answer()
    rig.event("green")
    jump(rig, -YEAR)
    run_for(rig, 600)
    rig.answer()
    rig.event("red")
    run_for(rig, 60)
    assert rig.order()


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_an_approval_and_a_backoff_keep_their_lengths(tmp_path, error):
    rig = Rig(tmp_path, ada={"tools": {"shell": "ask"}})
    rig.answer(call("shell", command="ls"), rig.delegate())
    rig.send()
    rig.trouble("busy", retry_after_seconds=30)
    rig.set_clock(error)
    run_for(rig, 29)
    assert rig.order() is None
    run_for(rig, 1)
    rig.answer()
    run_for(rig, 7 * DAY - 31)
    assert rig.approvals()[0].state == "pending"
    assert rig.approvals()[0].expires_at.timestamp() == rig.now + 1
    run_for(rig, 1)
    assert rig.approvals()[0].state == "expired"


@pytest.mark.parametrize("is_put_right", [True, False])
def test_an_approval_outlasts_a_start_far_ahead_by_a_day(tmp_path, is_put_right):
    rig = Rig(tmp_path, ada={"tools": {"shell": "ask"}})
    rig.answer(call("shell", command="ls"), rig.delegate())
    rig.restart(after_seconds=YEAR)
    run_for(rig, 23 * HOUR)
    assert rig.approvals()[0].state == "pending"
    if is_put_right:
        rig.set_clock(-YEAR)
        run_for(rig, 6 * DAY)
        assert rig.approvals()[0].state == "pending"
    run_for(rig, HOUR)
    assert rig.approvals()[0].state == "expired"


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_retention_erases_neither_early_nor_late(tmp_path, jump, error):
    rig = Rig(tmp_path, ada={"retention_days": 30})
    talk(rig, "before")
    jump(rig, error)
    talk(rig, "during")
    run_for(rig, 23 * HOUR)
    jump(rig, -error)
    talk(rig, "after")
    run_for(rig, 28 * DAY)
    assert [it.text for it in rig.sources()] == ["before", "during", "after"]
    run_for(rig, 4 * DAY)
    assert {it.text for it in rig.sources()} == {"[forgotten]"}


def test_after_a_jump_that_stands_retention_waits_for_a_day_of_running(tmp_path, jump):
    rig = Rig(tmp_path, ada={"retention_days": 30})
    talk(rig, "old")
    jump(rig, YEAR)
    run_for(rig, DAY - 1)
    assert rig.sources()[0].text == "old"
    run_for(rig, 1)
    assert rig.sources()[0].text == "[forgotten]"


def test_a_read_mark_comes_back_to_where_the_clock_went_wrong(tmp_path, jump):
    rig = Rig(tmp_path)
    jump(rig, YEAR)
    rig.wait(5 * HOUR)
    rig.do(MoveMark("ada", "slack", rig.now))
    jump(rig, -YEAR)
    assert read_until(rig.disk, "ada", "slack", rig.now) == NOON
    rig.do(MoveMark("ada", "slack", rig.now))
    assert read_until(rig.disk, "ada", "slack", rig.now) == rig.now


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_the_inspector_finds_a_fact_by_its_true_time(tmp_path, jump, error):
    rig, seqs = Rig(tmp_path), []
    for hour in range(8):
        if hour in (2, 6):
            jump(rig, error if hour == 2 else -error)
        rig.wait(HOUR)
        seqs.append(rig.disk.last_seq())
        talk(rig, "hello")
    assert [last_seq_before(rig.disk, NOON + (hour + 1) * HOUR - 1) for hour in range(8)] == seqs


@pytest.mark.parametrize("when", [{"every_seconds": HOUR}, {"at": "2027-01-15T13:00:00Z"}])
def test_cancelling_a_schedule_takes_back_a_firing_that_waits(tmp_path, when):
    rig = Rig(tmp_path, ada={"schedules": [{"name": "news", "text": "Read it."} | when]})
    rig.send()
    run_for(rig, HOUR)
    rig.do(CancelSchedule("sch_000002", by=THE_OWNER))
    rig.answer()
    assert (rig.order(), rig.sources(kind="schedule")[0].state) == (None, "dismissed")


def test_cancelling_a_schedule_ends_a_turn_that_is_held_before_its_first_answer(tmp_path):
    rig = Rig(tmp_path, ada={"schedules": [HOURLY | {"plain": False}]})
    run_for(rig, HOUR)
    rig.trouble("spent")
    rig.do(CancelSchedule("sch_000002", by=THE_OWNER))
    run_for(rig, DAY)
    assert (rig.order(), rig.sources()[0].state) == (None, "dismissed")


def test_a_schedule_stays_cancelled_when_its_bot_is_set_aside_and_put_back(tmp_path):
    rig = Rig(tmp_path, ada={"schedules": [HOURLY]})
    rig.do(CancelSchedule("sch_000002", by=THE_OWNER))
    (tmp_path / "bots" / "ada.yaml").unlink()
    rig.configure(bob={})
    rig.configure(ada={"schedules": [HOURLY]})
    run_for(rig, DAY)
    assert rig.said() == []
