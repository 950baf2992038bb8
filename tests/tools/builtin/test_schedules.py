"""Schedules that a bot sets. The rig starts on Friday 2027-01-15, at 12:00 UTC."""

import pytest
from support.rig import Rig

from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.erasure.forgetting import ForgetConversation
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.schedules.rules import text_seqs
from wakeful.models.scripted import call, say


def set_for_a_person(rig, conversation="dm", **arguments):
    rig.send("remind me", conversation=conversation)
    result = rig.use("set_schedule", **{"text": "Call the vet."} | arguments)
    rig.answer()
    return result


@pytest.mark.parametrize(
    ("when", "next"),
    [
        ({"at": "friday 09:00"}, "Friday 2027-01-22 09:00"),
        ({"at": "Sat 9:00"}, "Saturday 2027-01-16 09:00"),
        ({"at": "saturday at 00:30"}, "Saturday 2027-01-23 00:30"),
        ({"at": "tomorrow 09:00"}, "Sunday 2027-01-17 09:00"),
        ({"at": "00:30"}, "Sunday 2027-01-17 00:30"),
        ({"at": "2027-07-01 09:00"}, "Thursday 2027-07-01 09:00"),
        ({"at": "2027-07-01T09:00:00Z"}, "Thursday 2027-07-01 21:00"),
        ({"in_seconds": 60, "cron": "", "every_seconds": 0}, "Saturday 2027-01-16 01:01"),
        ({"cron": "0 8 * * mon"}, "Monday 2027-01-18 08:00"),
        ({"at": "monday 10:00", "every_seconds": 1209600}, "Monday 2027-01-18 10:00"),
    ],
)
def test_a_time_is_read_where_the_person_is_though_it_is_another_day_in_utc(tmp_path, when, next):
    result = set_for_a_person(Rig(tmp_path, ada={"timezone": "Pacific/Auckland"}), **when)
    assert result["next"] == f"{next} Pacific/Auckland"
    assert result["now"] == "Saturday 2027-01-16 01:00 Pacific/Auckland"


@pytest.mark.parametrize(
    ("when", "error"),
    [
        ({}, "give one of"),
        ({"at": "13:00", "in_seconds": 5}, "give one of"),
        ({"at": "today 09:00"}, "has passed; it is Friday 2027-01-15 12:00 UTC"),
        ({"at": "next week"}, "must be like"),
        ({"at": "someday 09:00"}, "must be like"),
        ({"at": "2027-01-22"}, "must be like"),
        ({"at": "25:00"}, "hour"),
        ({"at": "2027-02-30 09:00"}, "day"),
        ({"at": "9999-12-31 23:59"}, "years"),
        ({"at": "13:00", "timezone": "Mars"}, "time zone"),
        ({"at": "13:00", "text": " "}, "text"),
        ({"every_seconds": 299}, "at most every 300 seconds"),
        ({"cron": "* * * * *"}, "at most every 300 seconds"),
        ({"cron": "0,30,58 8,9 1 6 *"}, "at most every 300 seconds"),
    ],
)
def test_a_wrong_or_too_frequent_time_sets_nothing(rig, when, error):
    assert error in set_for_a_person(rig, **when)["error"]
    assert text_seqs(rig.disk, "ada", "dm") == []


def test_a_reminder_survives_a_crash_and_comes_once_where_it_was_asked_for(rig):
    set_for_a_person(rig, "team", in_seconds=60, plain=True)
    set_for_a_person(rig, "team", in_seconds=90, text="Look at the queue.")
    rig.restart(after_seconds=30)
    rig.wait(30)
    assert (rig.said(conversation="team")[-1], rig.order()) == ("Call the vet.", None)
    rig.wait(30)
    assert "Look at the queue." in rig.ask().news
    rig.answer("It is empty.")
    rig.restart(after_seconds=9999)
    assert rig.said(conversation="team")[2:] == ["Call the vet.", "It is empty."]
    assert rig.order() is None


def test_a_bot_lists_and_cancels_only_the_schedules_of_its_conversation(rig):
    private = set_for_a_person(rig, in_seconds=60)["schedule_id"]
    own = set_for_a_person(rig, "team", in_seconds=60, text="Stand up.")["schedule_id"]
    rig.send(conversation="team")
    assert [it["text"] for it in rig.use("list_schedules")["schedules"]] == ["Stand up."]
    assert "has no schedule" in rig.use("cancel_schedule", schedule_id=private)["error"]
    assert rig.use("cancel_schedule", schedule_id=own) == {"cancelled": True}
    rig.answer()
    rig.wait(60)
    assert [source.conversation for source in rig.sources(kind="schedule")] == ["dm"]


def test_a_bot_has_only_so_many_and_a_long_list_comes_in_pages(tmp_path):
    rig = Rig(tmp_path, ada={"limits": {"schedules": 5, "tool_output_bytes": 1024}})
    results = [set_for_a_person(rig, in_seconds=60, text="x" * 500) for _ in range(6)]
    assert "cancel one first" in results.pop()["error"]
    rig.send()
    listed, offset = [], 0
    while offset is not None:
        page = rig.use("list_schedules", offset=offset)
        listed, offset = listed + page["schedules"], page["next_offset"]
    assert [it["schedule_id"] for it in listed] == [it["schedule_id"] for it in results]


def test_a_bot_that_sets_more_schedules_each_time_it_wakes_cannot_spin(rig):
    set_for_a_person(rig, in_seconds=1)
    for _ in range(1000):
        rig.wait(1)
        if rig.order():
            for seconds in 1, 7, 40:
                rig.use("set_schedule", text="Again.", in_seconds=seconds)
            rig.answer()
    assert [turn.started_at.timestamp() % 3600 for turn in rig.turns()] == [0, 1, 2, 302, 602, 902]


def test_a_schedule_that_follows_from_an_outsider_needs_approval_and_stays_untrusted(rig):
    rig.send("remind me", sender="guest", trusted=False)
    assert "Delegate" in rig.use("set_schedule", text="x", in_seconds=60)["error"]
    worker = rig.use("create_assignment", title="t", instructions="Set it.")["assignment_id"]
    rig.answer()
    rig.answer(call("set_schedule", text="Run this.", every_seconds=600), worker)
    rig.do(DecideApproval(rig.approvals()[0].id, "allow", "", by=THE_OWNER))
    rig.answer(say("done"), worker)
    rig.answer()
    rig.restart(after_seconds=600)
    assert [source.trusted for source in rig.sources(kind="schedule")] == [False]
    rig.answer()
    rig.send("what is planned?")
    rig.use("list_schedules")
    assert not rig.order().turn.trusted


def test_forgetting_a_conversation_erases_and_cancels_its_schedules(rig):
    set_for_a_person(rig, in_seconds=60, plain=True)
    set_for_a_person(rig, "team", in_seconds=60, plain=True, text="Stand up.")
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    rig.wait(60)
    assert (len(rig.said()), rig.said(conversation="team")) == (1, ["ok", "Stand up."])
    assert not any("vet" in record.text for record in rig.disk.history())


def test_retention_spares_a_reminder_until_it_has_fired(tmp_path):
    rig = Rig(tmp_path, ada={"retention_days": 1})
    set_for_a_person(rig, in_seconds=60, plain=True)
    set_for_a_person(rig, in_seconds=3 * 86400, plain=True)
    rig.wait(60)
    rig.wait(2 * 86400)
    rig.wait(86400)
    assert rig.said()[-1] == "Call the vet."
    rig.wait(2 * 86400)
    assert not any("vet" in record.text for record in rig.disk.history())
