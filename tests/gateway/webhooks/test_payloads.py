import json

import pytest
from support.webhooks import encoded, github, push, workflow_run

from wakeful.core.errors import Refusal
from wakeful.core.settings.profile import Hook
from wakeful.gateway.webhooks.payloads import BRIEF_CHARACTERS, github_event, other_event
from wakeful.gateway.webhooks.signatures import check_proof


def test_the_example_signature_in_githubs_docs_is_accepted(monkeypatch):
    monkeypatch.setenv("SECRET", "It's a Secret to Everybody")
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    hook, headers = Hook("github", "SECRET"), {"X-Hub-Signature-256": f"sha256={digest}"}
    check_proof(hook, headers, b"Hello, World!")
    with pytest.raises(Exception, match="X-Hub-Signature-256 is wrong"):
        check_proof(hook, headers, b"Hello, World?")


@pytest.mark.parametrize(
    ("kind", "payload", "topic"),
    [
        ("push", {"ref": "main"}, "push"),
        ("issues", {"action": "opened", "issue": {"state": "open"}}, "issues.opened"),
        ("workflow_run", workflow_run("failure"), "workflow_run.completed.failure"),
        ("workflow_run", workflow_run(None, action="requested"), "workflow_run.requested"),
        ("status", {"state": "error"}, "status.error"),
        (
            "deployment_status",
            {"action": "created", "deployment_status": {"state": "success"}},
            "deployment_status.created.success",
        ),
        ("push", [1], "push"),
        ("push", {"action": {"odd": 1}}, "push"),
        ("x", {"action": "a\nb\ud800" + "é" * 500}, "x.ab" + "é" * 98),
    ],
    ids=range(9),
)
def test_a_github_topic_is_the_type_the_action_and_the_outcome(kind, payload, topic):
    assert github_event(encoded(payload), kind).topic == topic


def test_a_form_gives_the_same_event_as_json():
    raw = json.dumps(workflow_run("success"), ensure_ascii=False).encode()
    assert github_event(github(raw, form=True)[0], "x") == github_event(raw, "x")
    assert github_event(b"\xef\xbb\xbf" + raw, "x") == github_event(raw, "x")


@pytest.mark.parametrize("shift", range(4))
def test_a_long_form_is_decoded_whole(shift):
    raw = json.dumps(["x" * shift + "é" * 40_000], ensure_ascii=False).encode()
    assert github_event(github(raw, form=True)[0], "x").files[0].data == raw


def test_a_brief_says_what_happened_and_leaves_out_the_links_of_the_api():
    event = github_event(encoded(workflow_run("failure")), "workflow_run")
    assert {
        "repository: example/shop",
        "workflow_run.conclusion: failure",
        "workflow_run.head_branch: main",
        "workflow_run.html_url: https://github.com/example/shop/actions/runs/9001",
        "workflow_run.head_commit.message: Round prices up Café + 5% tax",
    } <= set(event.text.splitlines())
    assert "api.github.com" not in event.text
    assert json.loads(event.files[0].data) == workflow_run("failure")


@pytest.mark.parametrize(
    "payload",
    [
        push(50),
        list(range(5000)),
        {str(n): n for n in range(5000)},
        {"k" * 9000: "\ud800" * 9000},
        b"[" * 5000,
        b"log line\n" * 900,
    ],
    ids=range(6),
)
def test_any_large_payload_is_kept_whole_under_a_short_brief(payload):
    event = other_event(encoded(payload), False, "", "hook")
    assert event.files[0].data == encoded(payload)
    assert 80 < len(event.text.encode().decode()) < BRIEF_CHARACTERS + 100


@pytest.mark.parametrize("body", [b"{", b"\xff{}", b"[" * 100_000, b"payload=%7B", b""], ids=len)
def test_a_malformed_payload_is_refused(body):
    with pytest.raises(Refusal, match="the payload is not"):
        github_event(body, "push")
