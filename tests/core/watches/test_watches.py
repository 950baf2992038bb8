"""The rules of watches. The test plays the looks."""

import pytest
from support.rig import Rig

from wakeful.core.alerts.rules import open_alerts
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.bots.pausing import SetPause
from wakeful.core.erasure import forgetting
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.errors import Mistake
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.watches.looks import Entries, LookFailed, RecordLook, Unchanged, WatchSnapshot
from wakeful.core.watches.rows import WATCHES
from wakeful.core.watches.rules import CancelWatch
from wakeful.core.watches.views import show_watch

DAY = 86400
URL = "https://example.org/a?b=1"
GIVEN = {"web": {"given_urls": "allow"}}
PAGE = {"name": "price", "every_seconds": 900, "url": URL, "text": "Tell me if it fell."}
FEED = {"name": "news", "every_seconds": 900, "feed": URL, "text": "Sum up."}
DAILY = {"name": "price", "cron": "0 8 * * *", "url": URL, "text": "Tell me."}


def owed(rig):
    return list(rig.engine.world.looks.values())


def look(rig, finding, after=0):
    rig.wait(after)
    (order,) = owed(rig)
    if isinstance(finding, str):
        finding = WatchSnapshot(finding, str(hash(finding)), f"+{finding}")
    return rig.do(RecordLook(order, finding))


def entries(*keys):
    return Entries({key: f"entry {key}" for key in keys})


def watches(rig, **match):
    return rig._all(WATCHES, show_watch, match)


def kept(rig, words):
    return [it.type for it in rig.disk.history() if words in it.text]


def test_the_first_look_is_a_baseline_and_a_change_is_one_outsiders_source(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [PAGE]})
    look(rig, "10 euros")
    assert not rig.sources() and not owed(rig)
    look(rig, "8 euros", after=900)
    rig.restart(after_seconds=900)
    (source,) = rig.sources()
    assert (source.kind, source.topic, source.wake) == ("watch", "price", "now")
    assert "Tell me if it fell." in source.text and "+8 euros" in source.text
    assert not rig.order().turn.trusted
    look(rig, "8 euros")
    assert len(rig.sources()) == 1


@pytest.mark.parametrize(("watch", "step", "writes"), [(PAGE, 900, 0), (DAILY, DAY, 7)])
def test_an_unchanged_week_calls_no_model_and_writes_next_to_nothing(tmp_path, watch, step, writes):
    rig = Rig(tmp_path, ada={"watches": [watch]})
    look(rig, "same")
    before = rig.disk.last_seq()
    for _ in range(7 * DAY // step):
        look(rig, Unchanged(), after=step)
    assert (rig.disk.last_seq() - before, rig.orders) == (writes, {})


def test_a_restart_brings_no_daily_look_forward_and_makes_up_a_missed_one(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [DAILY]})
    look(rig, "same")
    look(rig, Unchanged(), after=DAY)
    rig.restart(after_seconds=3600)
    assert not owed(rig)
    rig.restart(after_seconds=3 * DAY)
    look(rig, "other")
    assert rig.sources()[0].late and not owed(rig)


def test_each_entry_of_a_feed_is_told_once_whatever_its_place(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [FEED]})
    for keys in "", "ab", "ba", "c", "dcab":
        look(rig, entries(*keys), after=900)
        rig.restart()
    assert [it.text[-7:] for it in rig.sources()] == [f"entry {key}" for key in "abcd"]


def test_a_flood_of_entries_is_spread_over_looks(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [FEED], "policy": [{"name": "q", "wake": "silent"}]})
    look(rig, entries())
    flood = entries(*map(str, range(250)))
    assert [look(rig, flood, after=900) for _ in range(2)] == [False, True]
    assert len(rig.sources()) == 250


def test_a_failed_look_is_no_change_and_an_alert_if_it_lasts(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [DAILY]})
    look(rig, "same")
    look(rig, LookFailed("status 503"), after=DAY)
    look(rig, LookFailed("status 503"), after=600)
    assert not open_alerts(rig.engine.world)
    rig.restart()
    look(rig, LookFailed("status 503"), after=600)
    assert [it.cause for it in open_alerts(rig.engine.world)] == ["watch/ada/price"]
    look(rig, LookFailed("status 503"), after=DAY)
    assert watches(rig)[0].error == "status 503"
    assert kept(rig, "status 503").count("watch_failed") == 3
    look(rig, "same", after=DAY)
    assert not (open_alerts(rig.engine.world) or rig.sources() or watches(rig)[0].error)


def test_new_words_keep_the_baseline_and_a_new_target_does_not(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [FEED]})
    look(rig, entries("a"))
    rig.configure(ada={"watches": [FEED | {"text": "Be brief."}]})
    look(rig, entries("a", "b"), after=900)
    rig.configure(ada={"watches": [FEED | {"feed": URL + "0"}]})
    look(rig, entries("c"))
    (source,) = rig.sources()
    assert "Be brief." in source.text and source.text.endswith("entry b")


def test_a_cancelled_watch_stays_so_and_what_it_found_goes_with_it(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [PAGE]}, bob={})
    look(rig, "one")
    rig.wait(900)
    rig.do(SetPause("ada", True, by=THE_OWNER))
    look(rig, "two")
    rig.do(CancelWatch(watches(rig)[0].id, by=THE_OWNER))
    (tmp_path / "bots/ada.yaml").unlink()
    rig.configure(bob={})
    rig.configure(ada={"watches": [PAGE]})
    assert [it.state for it in watches(rig) + rig.sources()] == ["cancelled", "dismissed"]


def test_forgetting_a_change_erases_the_snapshots_and_the_watch_goes_on(tmp_path):
    rig = Rig(tmp_path, ada={"watches": [PAGE]})
    look(rig, "a private word")
    look(rig, "a private word, twice", after=900)
    rig.answer("Noted.")
    rig.wait(900)
    (under_way,) = owed(rig)
    rig.do(ForgetSource(rig.sources()[0].id, by=THE_OWNER))
    assert not rig.do(RecordLook(under_way, WatchSnapshot("", "new", "-a private word")))
    assert not kept(rig, "a private word")
    look(rig, "public", after=900)
    assert len(rig.sources()) == 2


def test_many_snapshots_are_erased_in_passes_and_the_answer_waits_for_them(tmp_path, monkeypatch):
    monkeypatch.setattr(forgetting, "RECORDS_AT_ONCE", 6)
    rig = Rig(tmp_path, ada={"watches": [PAGE]})
    look(rig, "the first")
    for number in range(20):
        look(rig, f"page {number}", after=900)
        rig.answer("Noted.")
    later = rig.do(ForgetSource(rig.sources()[-1].id, by=THE_OWNER))
    assert "watch_looked" in kept(rig, "page 10") and not kept(rig, "page 19")
    rig.restart()
    while not later.outcome(rig.engine.world):
        rig.wait(1)
    assert "watch_looked" not in kept(rig, "page")
    assert max(len(it.fact.seqs) for it in rig.disk.facts if it.type == "text_erased") <= 6


def test_a_watch_whose_bot_is_gone_has_an_alert_until_it_is_cancelled(tmp_path):
    rig = Rig(tmp_path)
    rig.send()
    id = rig.use("set_watch", text="Tell me.", folder="in")["watch_id"]
    rig.answer()
    (tmp_path / "bots" / "ada.yaml").unlink()
    rig.configure(eve={})
    assert [it.cause for it in rig.alerts(state="open")] == ["gone/ada"]
    rig.do(CancelWatch(id, by=THE_OWNER))
    assert not rig.alerts(state="open")


def test_forgetting_a_conversation_ends_the_watches_set_in_it(tmp_path):
    rig = Rig(tmp_path)
    rig.send()
    rig.use("set_watch", text="a private word", folder="in")
    look(rig, "a private word")
    rig.do(ForgetConversation("ada", "dm", by=THE_OWNER))
    assert not kept(rig, "a private word") and watches(rig)[0].state == "cancelled"


def test_retention_erases_a_snapshot_but_not_an_active_watch(tmp_path):
    rig = Rig(tmp_path, ada={"retention_days": 1})
    rig.send()
    id = rig.use("set_watch", text="standing words", folder="in")["watch_id"]
    rig.answer()
    look(rig, "a private word")
    rig.wait(2 * DAY)
    assert not kept(rig, "a private word") and kept(rig, "standing words") == ["watch_set"]
    rig.do(CancelWatch(id, by=THE_OWNER))
    assert not kept(rig, "standing words")


@pytest.mark.parametrize(
    ("profile", "target", "asks"),
    [
        ({}, {"folder": "incoming"}, False),
        ({}, {"folder": "../bob"}, True),
        ({}, {"folder": "~/Downloads"}, True),
        ({}, {"feed": URL}, True),
        (GIVEN, {"feed": URL}, False),
        (GIVEN, {"url": URL + "&secret=1"}, True),
        (GIVEN, {"url": URL[:-2]}, True),
        ({}, {"command": "df"}, True),
        ({"allow_commands": ["df"]}, {"command": "df"}, False),
        ({"tools": {"shell": "allow"}}, {"command": "df | tail"}, False),
    ],
)
def test_a_watch_needs_an_approval_only_for_what_the_bot_may_not_do(
    tmp_path, profile, target, asks
):
    rig = Rig(tmp_path, ada=profile)
    rig.send(f"Watch this ({URL}).")
    rig.use("set_watch", text="Tell me.", **target)
    assert (len(rig.approvals()), len(watches(rig))) == (asks, not asks)


def test_one_approval_covers_all_later_looks_and_no_turn_waits_for_it(tmp_path):
    rig = Rig(tmp_path)
    rig.send()
    id = rig.use("set_watch", text="Warn me.", command="df")["approval_id"]
    assert rig.use("set_watch", text="Warn me.", command="df")["approval_id"] == id
    rig.answer("I have asked.")
    rig.restart()
    rig.do(DecideApproval(id, "allow", by=THE_OWNER))
    look(rig, "80%")
    assert not rig.orders
    look(rig, "95%", after=300)
    assert "the watch is set" in rig.ask().news and "+95%" in rig.ask().news
    assert len(rig.approvals()) == 1


def test_a_stricter_profile_stops_the_looks_of_a_watch_that_no_one_approved(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"shell": "allow"}})
    rig.send()
    rig.use("set_watch", text="Warn me.", command="df")
    look(rig, "80%")
    rig.configure(ada={"tools": {"shell": "ask"}})
    rig.wait(300)
    assert not owed(rig) and "no longer allows" in watches(rig)[0].error


def test_a_bot_lists_and_cancels_its_watches_and_is_told_what_is_wrong(tmp_path):
    rig = Rig(tmp_path, ada={"tools": {"shell": "deny"}})
    rig.send()
    for given, error in [
        ({}, "exactly one"),
        ({"command": "df"}, "denied"),
        ({"url": "example.org"}, "whole http"),
        ({"folder": "in", "every_seconds": 5}, "at most every 300"),
        ({"folder": "in", "cron": "often"}, "five fields"),
    ]:
        assert error in rig.use("set_watch", text="x", **given)["error"]
    id = rig.use("set_watch", text="File these.", folder="in")["watch_id"]
    assert [it["watch_id"] for it in rig.use("list_watches")["watches"]] == [id]
    assert rig.use("cancel_watch", watch_id=id) == {"cancelled": True}
    assert not owed(rig)


@pytest.mark.parametrize(
    ("entries", "error"),
    [([PAGE | {"folder": "in"}], "exactly one"), ([PAGE | DAILY], "either"), ([PAGE] * 2, "named")],
)
def test_a_bad_entry_is_named(tmp_path, entries, error):
    with pytest.raises(Mistake, match=error):
        Rig(tmp_path, ada={"watches": entries})
