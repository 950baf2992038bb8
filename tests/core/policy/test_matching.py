import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.config.problems import Invalid
from wakeful.config.tree import parse_tree
from wakeful.config.typed import decode
from wakeful.core.policy import matching as policy_matching
from wakeful.core.policy.rules import classify
from wakeful.core.policy.unreachable import unreachable
from wakeful.core.settings.profile import Profile
from wakeful.core.sources.files import File
from wakeful.core.sources.rows import Origin

PAYLOAD = {
    "action": "completed",
    "run": {"branch": "release/2", "attempt": 2.0, "draft": False, "ended": None},
    "labels": [{"name": "bug"}, {"name": "urgent"}],
    "tags": ["a", "b"],
}


def rules_in(*lines):
    return decode(parse_tree("\n- ".join(["policy:", *lines]).encode(), "ada.yaml"), Profile).policy


def matching(*matches):
    return rules_in(*(f"{{name: r{n}, wake: now, match: {it}}}" for n, it in enumerate(matches)))


def takes(match, text="", files=(), at=0, kind="event", sender="dependabot[bot]", **origin):
    made = Origin("ada", "chat:7", kind, "external", sender, **{"topic": "ci.failed"} | origin)
    return classify(matching(match), made, text, files, at).rule == "r0"


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("{}", True),
        ("{kind: event}", True),
        ("{kind: [message, event]}", True),
        ("{kind: message}", False),
        ("{topic: [deploy, 'ci.*']}", True),
        ("{topic: ci}", False),
        ("{topic: 'ci.fail?d', conversation: 'chat:*'}", True),
        ("{topic: 'ci.*', conversation: dm}", False),
        ("{sender: 'dependabot[bot]'}", True),
        ("{sender: '*[bot]'}", True),
        ("{status: progress}", False),
        ("{addressed: false}", False),
        ("{payload: {action: completed, run.branch: 'release/*'}}", True),
        ("{payload: {action: completed, run.branch: main}}", False),
        ("{payload: {run.attempt: [1, 2]}}", True),
        ("{payload: {run.draft: False}}", True),
        ("{payload: {run.ended: 'null'}}", True),
        ("{payload: {labels.name: urgent, tags: b}}", True),
        ("{payload: {labels.0.name: urgent}}", False),
        ("{payload: {labels.1.name: urgent}}", True),
        ("{payload: {run.missing: '*'}}", False),
        ("{payload: {action.deeper: '*'}}", False),
    ],
)
def test_a_rule_takes_a_source_that_meets_every_condition(match, expected):
    assert takes(match, json.dumps(PAYLOAD)) is expected


def test_a_sender_that_looks_like_a_number_is_matched_as_written():
    assert takes("{sender: 1001}", sender="1001")


def test_the_payload_is_the_json_file_if_there_is_one():
    file = File("payload.json", "application/json", b'\xef\xbb\xbf{"action": "opened"}')
    assert takes("{payload: {action: opened}}", '{"action": "closed"}', (file,))


def test_the_payload_is_parsed_once_and_only_if_a_rule_needs_it(monkeypatch):
    parsed = []
    monkeypatch.setattr(policy_matching.Arrival, "_parse", lambda self: parsed.append(self.text))
    rules = matching("{topic: a}", "{payload: {x: 1}}", "{payload: {y: 1}}")
    for topic in "ab":
        classify(rules, Origin("ada", "dm", "event", "external", "me", topic), topic, (), 0)
    assert parsed == ["b"]


@pytest.mark.parametrize(
    ("span", "time", "expected"),
    [
        ("from: 9:00, to: 18:00", "2027-01-15T08:00Z", True),
        ("from: 9:00, to: 18:00", "2027-01-15T07:59Z", False),
        ("from: 9:00, to: 18:00", "2027-07-15T07:00Z", True),
        ("from: 9:00, to: 18:00", "2027-01-15T17:00Z", False),
        ("from: 22:00, to: 07:00", "2027-01-15T23:30Z", True),
        ("from: 22:00, to: 07:00", "2027-01-15T12:00Z", False),
        ("from: 22:00, to: 24:00", "2027-01-15T22:59Z", True),
    ],
)
def test_hours_follow_their_zone_and_may_cross_midnight(span, time, expected):
    at = datetime.fromisoformat(time).timestamp()
    assert takes(f"{{hours: {{{span}, timezone: Europe/Paris}}}}", at=at) is expected


KEYS = st.sampled_from(["a", "b", "0"])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)
CURIOUS = rules_in(
    "{name: a, wake: now, match: {payload: {a.0.b: 'x*y'}}}",
    "{name: b, wake: now, coalesce: [payload.a, payload.b.a]}",
)
ODD = "[" * 100_000, '{"a": 1e999}', '{"a": "\\ud800"}', "\ud800", '{"a":%s}' % ("9" * 5000)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(JSON.map(json.dumps) | st.text(), st.none() | st.binary())
def test_no_payload_makes_policy_raise(text, data):
    files = () if data is None else (File("p", "application/json", data),)
    origin = Origin("ada", "dm", "event", "external", "me")
    assert classify(CURIOUS, origin, text, files, 0).rule in ("a", "b")


@pytest.mark.parametrize("text", ODD, ids=range(len(ODD)))
def test_a_payload_that_cannot_be_read_is_no_payload(text):
    verdict = classify(CURIOUS, Origin("ada", "dm", "event", "external", "me"), text, (), 0)
    assert (verdict.rule, verdict.coalesce) == ("b", "")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("wake: now, after: {count: 3}", "`after` is for `wake: digest`"),
        ("wake: passive, cooldown_seconds: 5", "`cooldown_seconds` is for `wake: now`"),
        ("wake: silent, coalesce: topic", "`coalesce` shapes a harvest"),
        ("wake: now, coalesce: branch", "`payload.` and a dotted path"),
        ("wake: now, route: ci", "`route` needs `match.kind`"),
        ("wake: now, route: ci, match: {kind: [event, report]}", "`route` needs `match.kind`"),
        ("wake: now, route_outsiders: true", "needs a `route`"),
        ("wake: now, match: {topic: []}", "of length 1 or more"),
        ("wake: now, match: {hours: {from: 9:00, to: 09:00, timezone: UTC}}", "same time"),
        ("wake: now, match: {hours: {from: 9am, to: 10:00, timezone: UTC}}", "such as 18:30"),
        ("wake: now, match: {hours: {from: 9:00, to: 10:00}}", "`timezone` is missing"),
        ("wake: now, match: {hours: {from: 9:00, to: 10:00, timezone: Paris}}", "Europe/Paris"),
    ],
)
def test_settings_that_make_no_sense_are_errors_with_their_line(rule, words):
    with pytest.raises(Invalid) as raised:
        rules_in("{name: fine, wake: now}", f"{{name: r, {rule}}}")
    assert "ada.yaml:3" in str(raised.value) and words in str(raised.value)


def hours(start, end, zone="UTC"):
    return f"{{hours: {{from: {start}, to: {end}, timezone: {zone}}}}}"


@pytest.mark.parametrize(
    ("matches", "words"),
    [
        (["{topic: 'ci.*'}", "{kind: event, topic: ci.failed}"], "first by `r0`"),
        (["{topic: 'ci.*'}", "{topic: 'ci.*.done'}"], "first by `r0`"),
        (["{topic: a}", "{topic: b}", "{topic: [a, b]}"], "`r0` and `r1`"),
        (["{payload: {a: '*'}}", "{payload: {a: 1, b: 2}}"], "first by `r0`"),
        (["{addressed: true}", "{addressed: false}", "{}"], "`r0` and `r1`"),
        ([hours("8:00", "20:00"), hours("20:00", "8:00"), "{}"], "`r0` and `r1`"),
        ([hours("22:00", "7:00"), hours("1:00", "2:00")], "first by `r0`"),
        (["{kind: event, status: failed}"], "kind `event` has no status"),
        (["{kind: report, status: stopped}"], "progress, completed, blocked, failed"),
        (["{kind: message, topic: 'ci.*'}"], "kind `message` has no topic"),
        (["{topic: ci.failed, status: failed}"], "has no"),
        (["{kind: notice, expects_reply: true}"], "never expects a reply"),
    ],
)
def test_a_rule_that_can_never_match_is_found(matches, words):
    [(index, cause)] = unreachable(matching(*matches))
    assert index == len(matches) - 1 and words in cause


@pytest.mark.parametrize(
    "matches",
    [
        ["{topic: ci.failed}", "{topic: 'ci.*'}"],
        ["{topic: 'ci.?'}", "{topic: 'ci.*'}"],
        ["{topic: a}", "{topic: [a, b]}"],
        ["{payload: {a: '*'}}", "{}"],
        [hours("8:00", "20:00"), hours("8:00", "20:00", "Asia/Tokyo")],
        [hours("8:00", "20:00"), hours("20:01", "8:00"), "{}"],
        ["{kind: report}", "{status: failed}"],
    ],
)
def test_a_rule_that_can_match_is_not_reported(matches):
    assert list(unreachable(matching(*matches))) == []
