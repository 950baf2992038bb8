import json

import pytest
from support.journals import cli, cli_json, output
from support.rig import Rig, report

from wakeful.core.errors import Mistake


def with_rules(path, *rules):
    return Rig(path, ada={"policy": [{"name": f"r{n}"} | it for n, it in enumerate(rules)]})


ROUTE = {"match": {"kind": "event"}, "wake": "now", "route": "ci"}
NEWEST = {"match": {"kind": "event"}, "wake": "passive", "coalesce": ["payload.job"]}
COOL = {"match": {"kind": "event"}, "wake": "now", "cooldown_seconds": 60}


def test_a_routed_source_is_seen_and_answered_only_in_its_new_conversation(tmp_path):
    rig = with_rules(tmp_path, ROUTE)
    assert rig.event(text="BUILD_RED").conversation == "ci"
    rig.restart()
    rig.answer("on it")
    rig.send("hello")
    assert rig.said(conversation="ci") == ["on it"] and rig.said() == []
    assert "BUILD_RED" not in str(rig.ask().request.entries)


def test_an_outsiders_source_is_routed_only_if_the_rule_says_so(tmp_path):
    assert with_rules(tmp_path, ROUTE).event(trusted=False).conversation == "dm"
    routed = with_rules(tmp_path, ROUTE | {"route_outsiders": True}).event(trusted=False)
    assert (routed.conversation, routed.trusted) == ("ci", False)


def test_reports_of_routed_work_arrive_where_it_was_asked_for(tmp_path):
    rig = with_rules(tmp_path, ROUTE)
    rig.event()
    id = rig.use("create_assignment", title="job", instructions="Do it.")["assignment_id"]
    rig.answer(report("completed"), id)
    assert rig.sources(kind="report")[0].conversation == "ci"


def test_a_harvest_shows_the_newest_of_each_key_with_a_count_and_handles_them_all(tmp_path):
    rig = with_rules(tmp_path, NEWEST)
    for job, mark in ("lint", "OLD"), ("test", "ONLY"), ("lint", "OLDER"), ("lint", "NEW"):
        rig.event(text=json.dumps({"job": job, "mark": mark}))
    rig.restart()
    rig.send()
    news = rig.ask().news
    assert "NEW" in news and "ONLY" in news and "OLD" not in news and 'newest_of="3"' in news
    rig.answer()
    assert {source.state for source in rig.sources()} == {"handled"}


def test_sources_of_other_rules_or_trust_or_with_no_key_are_not_coalesced(tmp_path):
    rig = with_rules(tmp_path, NEWEST | {"match": {"topic": "a"}}, NEWEST)
    for topic, trusted in ("a", True), ("b", True), ("b", False):
        rig.event(topic, '{"job": "lint"}', trusted=trusted)
    rig.event("b", "no JSON")
    rig.event("b", "no JSON")
    rig.send(sender="guest", trusted=False)
    assert rig.ask().news.count("<source ") == 6


@pytest.mark.parametrize("wake", ["now", "digest"])
def test_a_paired_notice_neither_wakes_nor_hides_its_report_whatever_the_rule(tmp_path, wake):
    rule = {"match": {"kind": ["report", "notice"]}, "wake": wake, "coalesce": "sender"}
    rig = with_rules(tmp_path, rule)
    id = rig.delegate()
    rig.answer(report("completed", "THE_RESULT"), id)
    rig.wait(600)
    assert "THE_RESULT" in rig.ask().news
    rig.answer()
    rig.answer("done", id)
    rig.wait(86400)
    assert rig.order() is None and rig.sources(kind="notice")[0].wake == "passive"


def test_progress_hides_neither_an_outcome_nor_another_assignments_report(tmp_path):
    rig = with_rules(
        tmp_path, {"match": {"kind": "report"}, "wake": "passive", "coalesce": "sender"}
    )
    first, second = rig.delegate(), rig.delegate()
    rig.answer(report("failed", "OUTCOME"), first)
    for id, text in (first, "ONE"), (first, "TWO"), (second, "THREE"):
        rig.answer(report("progress", text), id)
    rig.send()
    assert [it in rig.ask().news for it in ("OUTCOME", "ONE", "TWO", "THREE")] == [1, 0, 1, 1]


def test_a_rule_that_cools_down_wakes_once_more_at_the_end_even_after_a_restart(tmp_path):
    rig = with_rules(tmp_path, COOL)
    rig.event()
    rig.answer()
    for _ in range(30):
        rig.wait(1)
        rig.event()
    rig.restart(after_seconds=29)
    assert rig.order() is None
    rig.wait(1)
    rig.answer()
    assert [len(turn.source_ids) for turn in rig.turns()] == [1, 30]
    rig.wait(60)
    assert rig.order() is None and rig.event().wake == "now"


def test_a_cooldown_holds_neither_a_person_nor_another_conversation(tmp_path):
    rig = with_rules(tmp_path, COOL)
    rig.event()
    rig.answer()
    assert [rig.event().wake, rig.event(conversation="ci").wake] == ["digest", "now"]
    rig.answer()
    rig.send()
    assert rig.order().turn.conversation == "dm"


def test_policy_test_says_why_each_earlier_rule_did_not_take_a_described_source(tmp_path):
    night = {"from": "22:00", "to": "07:00", "timezone": "Asia/Tokyo"}
    rules = [{"kind": "message"}, {"hours": night}, {"payload": {"branch": "main"}}]
    with_rules(tmp_path, *({"match": it, "wake": "silent"} for it in rules), ROUTE)
    words = "--text", '{"branch": "dev"}', "--outsider", "--at", "2027-01-15T03:00Z", "--json"
    tried = json.loads(output(tmp_path, "policy", "test", "ada", *words))
    assert (tried["rule"], tried["conversation"]) == ("r3", "dm")
    assert "`route_outsiders` is not set" in tried["effects"][1]
    assert [it["why"] for it in tried["passed"]] == [
        'its kind is "event"; the rule wants "message"',
        "it is 12:00 in Asia/Tokyo, not from 22:00 to 07:00",
        'its payload.branch is "dev"; the rule wants "main"',
    ]


def test_policy_test_takes_a_recorded_source_and_tells_old_rule_from_new(rig):
    source = rig.event("ci.failed")
    rig.configure(ada={"policy": [{"name": "red", "match": {"topic": "*.failed"}, "wake": "now"}]})
    [tried] = cli_json(rig, "policy", "test", source.id)
    assert (tried["rule"], tried["recorded_rule"]) == ("red", "default:event")
    with pytest.raises(Mistake, match="describes itself"):
        cli(rig, "policy", "test", source.id, "--topic", "other")


def test_check_names_the_file_and_line_of_a_rule_that_can_never_match(rig):
    (rig.path / "bots" / "ada.yaml").write_text(
        "sandbox: none\npolicy:\n- {name: all, wake: now}\n- {name: late, wake: silent}\n"
    )
    assert "ada.yaml:4: policy[1]: the rule `late` can never match" in output(rig.path, "check")
