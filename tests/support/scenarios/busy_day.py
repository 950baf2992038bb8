"""A scripted day that leaves something on each of the console's screens."""

import re

from support.daemon import until
from support.rig import report

from wakeful.core.prompt import ModelError
from wakeful.models.scripted import call, say

POLICY = [
    {"name": "ci-failures", "match": {"kind": "event", "topic": "ci.failed"}, "wake": "now"},
    {"name": "ci-noise", "match": {"kind": "event", "topic": "ci.*"}, "wake": "passive"},
]
LEAP_DAY = {"name": "leap-day", "cron": "0 8 29 2 *", "text": "Check the date handling."}
BOTS = {
    "ada": {"policy": POLICY, "budget": {"tokens_per_day": 200_000}, "schedules": [LEAP_DAY]},
    "grace": {},
    "linus": {"budget": {"tokens_per_day": 100}},
}
FLAKY, RELEASE = "Find the flaky test", "Release 2.4.1"
JOBS = {
    FLAKY: [
        report("progress", "`test_cache_expiry` fails 3 times in 50 runs."),
        report("completed", "It compared two clock readings. Fixed; 200 runs pass."),
        say("Done."),
    ],
    RELEASE: [
        report("progress", "The changelog is written, and the wheel builds."),
        call("shell", command="git tag v2.4.1 && git push origin v2.4.1"),
        report("completed", "Tagged."),
        say("Done."),
    ],
}
FOUND = """The build is green again.

- **Cause:** `test_cache_expiry` compared two clock readings
- **Fix:** it now moves an injected clock; 200 runs pass"""
QUESTION = "Should the old `/v0` routes answer **410**, or redirect to `/v1`?"


GREETING = "Greet the whole world"
CODING = [
    call("write_file", path="greeting", content="hello, <b>world</b>\n"),
    call("move_flow", transition="submit", note="Greet the world"),
    report("completed", "The greeting is approved."),
    say("Done."),
]


def answer(ask):
    news = ask.news
    if "give_verdict" in ask.tools:
        return call("give_verdict", verdict="approved", findings="It does **only** what was asked.")
    if "move_flow" in ask.tools:
        return CODING[ask.step]
    if GREETING in news and "delegated it to you" in news:
        task = {"title": GREETING, "instructions": "Edit `greeting`.", "flow": "coder-review"}
        return call("create_assignment", **task, delegation_id=re.search(r"dlg_\d+", news)[0])
    if ask.from_assignment:
        return JOBS[ask.request.entries[0].text.partition("\n")[0]][ask.step]
    if "ci.failed" in news or "ship it" in news:
        title = FLAKY if "ci.failed" in news else RELEASE
        return call("create_assignment", title=title, instructions=title)
    if "roadmap" in news:
        raise ModelError("lasting", "the request was refused")
    if "delegated it to you" in news:
        id = re.search(r"dlg_\d+", news)[0]
        account = {"waiting_reason": QUESTION, "progress": "Found 14 callers of `/v0`."}
        return call(
            "update_delegation", delegation_id=id, expected_version=1, status="waiting", **account
        )
    if ask.results and "assignment_id" not in ask.results[0]:
        return say("I have one question before I go on.")
    if ask.results:
        is_first = ask.step == 1
        return say("CI failed on `main`. I am looking into it." if is_first else "Releasing now.")
    return say(FOUND if "200 runs" in news else "Noted.")


def morning(daemon):
    """One job is done, and another waits for an approval. The Daemon is started, with `BOTS`."""
    daemon.model.script = answer
    for topic, text in ("ci.passed", "docs: 41 s"), ("ci.failed", "main: 1 of 812 tests failed"):
        daemon.post("/v1/bots/ada/events", topic=topic, text=text)
    until(lambda: FOUND in daemon.said(), "the first job")
    until(lambda: daemon.items("/v1/bots/ada/inbox", kind="notice"), "its Notice")
    daemon.send("Thanks, ship it.")
    approval, turns = daemon.approval(), daemon.turns_ended(3)
    daemon.post("/v1/bots/ada/events", topic="ci.passed", text="main: 812 tests passed")
    return approval, turns


def play(daemon):
    """The morning, a crash, and one more of each need. Gives the path of each screen, by name."""
    approval, turns = morning(daemon)
    daemon.restart()
    daemon.send("Draft the roadmap for March.", "grace")
    daemon.send("Good morning.", "linus")
    tag = daemon.post("/v1/tags", name="api")
    daemon.post("/v1/tickets", title="Write the upgrade guide", body="For those on 1.x.")
    body = "They have been deprecated for a year.\n\n- Remove the handlers\n- Tell their callers"
    ticket = daemon.post("/v1/tickets", title="Retire the /v0 routes", body=body)["id"]
    daemon.post(f"/v1/tickets/{ticket}/tags", tag_ids=[tag["id"]], expected_tag_ids=[])
    daemon.post(f"/v1/tickets/{ticket}/delegations", bot="ada")
    for bot, count in ("ada", 4), ("grace", 1), ("linus", 1):
        daemon.turns_ended(count, bot)
    reports = daemon.items("/v1/bots/ada/inbox", kind="report")
    return screens("ada") | {
        "assignment": f"/assignments/{approval['assignment_id']}",
        "finished": f"/assignments/{reports[1]['assignment_id']}?at={reports[1]['id']}",
        "turn": f"/turns/{turns[1]['id']}",
        "source": f"/sources/{reports[-1]['id']}",
        "ticket": f"/tickets/{ticket}",
    }


def code_review(daemon, repo):
    """Adds the bot `ken`, whose change to `repo` is approved and not yet merged."""
    ken = {"extends": "coder", "workspace": str(repo)}
    daemon.configure(**BOTS, ken=ken)
    daemon.post("/v1/reload")
    ticket = daemon.post("/v1/tickets", title=GREETING)["id"]
    daemon.post(f"/v1/tickets/{ticket}/delegations", bot="ken")
    daemon.turns_ended(2, "ken")
    (merge,) = daemon.items("/v1/merge-requests", verdict="approved")
    return {
        "coded": f"/tickets/{ticket}",
        "coder": f"/assignments/{merge['assignment_id']}",
        "merge": f"/merge-requests/{merge['id']}",
    }


def screens(bot):
    """Those that an empty home has too."""
    tabs = "inbox", "assignments", "timeline", "transcript", "notes", "schedules"
    return {tab: f"/bots/{bot}/{tab}" for tab in tabs} | {
        "search": f"/bots/{bot}?q=build",
        "tags": "/tags",
        "usage": "/usage",
        "merges": "/merge-requests",
        "needs": "/",
        "bots": "/bots",
        "conversation": f"/bots/{bot}",
        "tickets": "/tickets",
        "new": "/tickets/new",
    }
