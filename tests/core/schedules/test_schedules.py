"""Schedules from YAML, and when they fire."""

import json
from datetime import UTC, datetime

import pytest
from support.daemon import until
from support.rig import NOON, Rig

from wakeful.config.problems import Invalid
from wakeful.core.bots.pausing import SetPause
from wakeful.core.errors import Refusal
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.schedules.rows import SCHEDULES
from wakeful.core.schedules.rules import CancelSchedule
from wakeful.core.schedules.timing import Timing, check_cron
from wakeful.core.schedules.views import show_schedule

HOUR, DAY = 3600, 86400


def profile(**entry):
    return {"schedules": [{"name": "job", "text": "Do it."} | entry]}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def latest(rig):
    return show_schedule(rig.disk, max(rig.disk.rows[SCHEDULES].items())[1])


def fired(rig):
    return [source.admitted_at.timestamp() for source in rig.sources(kind="schedule")]


def run_until(rig, end):
    """As the Host does: sleep until the next timer, and answer each Turn."""
    while (due := rig.engine.timers.next()) is not None and due <= end:
        rig.wait(max(due - rig.now, 0))
        while rig.order():
            rig.answer()
    rig.wait(end - rig.now)


def test_a_cron_schedule_wakes_the_bot_in_its_zone(tmp_path):
    rig = Rig(tmp_path, ada=profile(cron="0 8 * * mon-fri", timezone="Europe/Paris"))
    run_until(rig, NOON + 4 * DAY)
    assert fired(rig) == [utc("2027-01-18 07:00"), utc("2027-01-19 07:00")]
    source = rig.sources()[0]
    assert (source.text, source.topic, source.wake, source.late) == ("Do it.", "job", "now", False)
    assert (source.state, source.trusted) == ("handled", True)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("eve", "times"),
    [
        ("2027-03-27", ["2027-03-28 01:00", "2027-03-29 00:30"]),
        ("2027-10-30", ["2027-10-31 00:30", "2027-11-01 01:30"]),
    ],
)
def test_both_clock_changes_fire_a_0230_job_once(tmp_path, eve, times, restarts):
    rig = Rig(tmp_path)
    rig.now = start = utc(f"{eve} 22:00")
    rig.configure(ada=profile(cron="30 2 * * *") | {"timezone": "Europe/Paris"})
    for quarter in range(1, 30 * 4):
        run_until(rig, start + quarter * 900)
        if restarts:
            rig.restart()
    assert fired(rig) == [utc(each) for each in times]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize("cron", ["30 2 * * *", "45 1 * * *", "30 23 * * *", "@daily"])
def test_a_daily_job_fires_365_times_a_year_even_when_each_firing_is_slow(zone, cron):
    timing, now, count = Timing(zone, cron), utc("2027-01-01 12:00"), 0
    while (due := timing.after(now, now)) < utc("2028-01-01 12:00"):
        assert due > now
        now, count = due + 2700, count + 1
    assert count == 365


def test_after_downtime_it_fires_once_marked_late_and_keeps_its_phase(tmp_path):
    rig = Rig(tmp_path, ada=profile(every_seconds=900))
    rig.restart(after_seconds=500)
    run_until(rig, NOON + 900)
    rig.restart(after_seconds=10 * 900 + 5)
    assert 'late="true"' in rig.ask().news
    rig.answer()
    run_until(rig, NOON + 12 * 900)
    assert fired(rig) == [NOON + 900, NOON + 11 * 900 + 5, NOON + 12 * 900]
    assert [source.late for source in rig.sources()] == [False, True, False]


def test_a_time_missed_in_a_downtime_fires_though_the_last_source_still_waits(tmp_path):
    rig = Rig(tmp_path, ada=profile(every_seconds=900))
    for _ in range(3):
        rig.wait(900)
    assert [source.state for source in rig.sources()] == ["observed", "pending"]
    rig.restart(after_seconds=2000)
    rig.wait(900)
    assert [source.late for source in rig.sources()] == [False, False, True]


def test_a_start_or_a_reload_with_the_same_yaml_writes_nothing(tmp_path):
    entries = [{"cron": "@daily"}, {"every_seconds": 60}, {"at": "2020-01-01 09:00"}]
    ada = {"schedules": [it | {"name": f"s{n}", "text": "x"} for n, it in enumerate(entries)]}
    rig = Rig(tmp_path, ada=ada)
    rig.answer()
    before = rig.disk.last_seq()
    rig.configure(ada={"schedules": ada["schedules"][::-1]})
    rig.restart(after_seconds=5)
    assert [record.type for record in rig.disk.records(before)] == ["host_started"]


def test_a_past_one_off_never_fires_twice(tmp_path):
    once = profile(at="2027-01-15 13:00")
    rig = Rig(tmp_path, ada=once)
    run_until(rig, NOON + DAY)
    reworded = profile(at="2027-01-15 13:00", text="Other words.")
    for ada in once, reworded, {}, once, once | {"timezone": "Asia/Tokyo"}:
        rig.configure(ada=ada)
        rig.restart(after_seconds=HOUR)
    assert fired(rig) == [NOON + HOUR]
    rig.configure(ada=profile(at="2027-02-01T00:00:00+01:00"))
    run_until(rig, NOON + 30 * DAY)
    assert fired(rig)[1:] == [utc("2027-01-31 23:00")]


def test_new_words_keep_the_phase_and_a_removed_schedule_stops(tmp_path):
    rig = Rig(tmp_path, ada=profile(every_seconds=900))
    rig.wait(600)
    rig.configure(ada=profile(every_seconds=900, text="New."))
    run_until(rig, NOON + 900)
    rig.configure(ada={})
    run_until(rig, NOON + DAY)
    assert [source.text for source in rig.sources()] == ["New."]
    assert (latest(rig).state, rig.engine.timers.next()) == ("removed", None)


def test_a_cancelled_one_stays_cancelled_until_it_is_edited(tmp_path):
    rig = Rig(tmp_path, ada=profile(cron="@hourly"))
    cancel = CancelSchedule(latest(rig).id, by=THE_OWNER)
    assert rig.do(cancel, "key") == rig.do(cancel, "key") == latest(rig)
    with pytest.raises(Refusal, match="already cancelled"):
        rig.do(cancel)
    rig.restart(after_seconds=DAY)
    rig.configure(ada=profile(cron="@hourly") | {"timezone": "Asia/Tokyo"})
    run_until(rig, NOON + 2 * DAY)
    rig.configure(ada=profile(cron="@hourly", text="Again."))
    run_until(rig, NOON + 2 * DAY + HOUR)
    assert fired(rig) == [rig.now]


def test_a_plain_reminder_needs_no_model_and_says_when_it_is_late(tmp_path):
    rig = Rig(tmp_path, ada=profile(cron="0 13 * * *", plain=True))
    rig.wait(HOUR)
    rig.restart(after_seconds=3 * DAY + HOUR)
    assert rig.said() == ["Do it.", "Do it.\n\n(Late: this was due Saturday 2027-01-16 13:00 UTC.)"]
    assert rig.turns() == rig.sources() == []


@pytest.mark.parametrize("who", ["ada", ""])
def test_a_paused_bot_gets_one_copy_when_it_is_resumed(tmp_path, who):
    rig = Rig(tmp_path, ada=profile(every_seconds=60))
    rig.do(SetPause(who, True, by=THE_OWNER))
    before = rig.disk.last_seq()
    run_until(rig, NOON + HOUR)
    assert rig.disk.last_seq() == before
    rig.do(SetPause(who, False, by=THE_OWNER))
    assert [source.late for source in rig.sources()] == [True]


def test_a_bot_that_is_held_by_its_budget_has_one_copy(tmp_path):
    rig = Rig(tmp_path, ada=profile(every_seconds=60) | {"budget": {"tokens_per_day": 0}})
    run_until(rig, NOON + HOUR)
    assert len(rig.sources()) == 1
    rig.configure(ada=profile(every_seconds=60))
    rig.answer()
    run_until(rig, NOON + HOUR + 60)
    assert len(rig.turns(state="succeeded")) == 2


def test_a_bot_that_is_held_by_its_provider_has_one_copy(tmp_path):
    rig = Rig(tmp_path, {"retry": {"tries_before_hold": 1}}, ada=profile(every_seconds=60))
    for _ in range(10):
        rig.wait(60)
        rig.trouble("passing")
    assert len(rig.sources()) == 1


def test_a_digest_rule_gathers_copies(tmp_path):
    rule = {"name": "three", "wake": "digest", "after": {"count": 3}, "match": {"topic": "job"}}
    rig = Rig(tmp_path, ada=profile(every_seconds=60) | {"policy": [rule]})
    run_until(rig, NOON + 180)
    assert [len(turn.source_ids) for turn in rig.turns()] == [3]


@pytest.mark.parametrize(
    ("ada", "cause"),
    [
        (profile(), "say when"),
        (profile(cron="0 25 * * *"), "bad hour"),
        (profile(cron="0 0 8 * * *"), "five fields"),
        (profile(cron="0 0 30 2 *"), "bad day-of-month"),
        (profile(cron="0 0 */20 2 1#5"), "never comes"),
        (profile(cron="@daily", every_seconds=60), "keep one"),
        (profile(every_seconds=0), "at least 0.1"),
        (profile(at="9999-12-31 23:00"), "years"),
        (profile(cron="@daily", timezone="paris"), "did you mean Europe/Paris"),
        (profile(cron="@daily", timezone="Europe"), "not the name of a time zone"),
        ({"timezone": "../x"}, "not the name of a time zone"),
        ({"schedules": profile(cron="@daily")["schedules"] * 2}, "another schedule is named"),
    ],
)
def test_a_wrong_schedule_is_an_error_with_its_line(tmp_path, ada, cause):
    with pytest.raises(Invalid, match=rf"ada\.yaml:1.*{cause}"):
        Rig(tmp_path, ada=ada)


def test_the_host_fires_lists_and_cancels_a_schedule(daemon):
    daemon.configure(ada=profile(every_seconds=0.2), bob=profile(cron="@yearly"))
    daemon.start()
    until(lambda: len(daemon.said()) >= 2)
    (listed,) = json.loads(daemon.cli("schedule", "list", "ada", "--json").stdout)["items"]
    assert "until `job` is edited" in daemon.cli("schedule", "cancel", listed["id"]).stdout
    daemon.restart()
    assert daemon.get(f"/v1/schedules/{listed['id']}")["state"] == "cancelled"
    table = daemon.cli("schedule", "list").stdout
    assert "@yearly UTC" in table
    assert listed["id"] not in table
    assert "cancelled" in daemon.cli("schedule", "list", "--all").stdout
    assert "there is no schedule" in daemon.cli("schedule", "cancel", "sch_999999").stderr
    assert "there is no bot" in daemon.cli("schedule", "list", "nobody").stderr


@pytest.mark.parametrize(
    ("days", "weekdays"),
    [("sat-sun", {6, 7}), ("FRI-MON", {5, 6, 7, 1}), ("3,6-0", {3, 6, 7}), ("5-2/2", {5, 7, 2})],
)
def test_a_range_of_weekdays_may_pass_sunday(days, weekdays):
    check_cron(line := f"0 9 * * {days}")
    times = [Timing("UTC", line).after(0, NOON + day * DAY) for day in range(7)]
    assert {datetime.fromtimestamp(at, UTC).isoweekday() for at in times} == weekdays


def test_cancelling_dismisses_a_failed_firing_and_a_held_one_together(tmp_path):
    poll = {"name": "poll", "every_seconds": 600, "text": "Look."}
    rig = Rig(tmp_path, ada={"schedules": [poll]})
    rig.wait(600)
    rig.trouble("lasting")
    rig.wait(600)
    rig.trouble("spent")
    (id,) = rig.disk.rows[SCHEDULES]
    rig.do(CancelSchedule(f"{SCHEDULES.prefix}_{id:06}", by=THE_OWNER))
    assert [it.state for it in rig.sources()] == ["dismissed"] * 2
