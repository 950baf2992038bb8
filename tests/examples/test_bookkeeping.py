"""What a ticket costs in Orchestrators' calls, and what its coder leaves for the next one.

The model here has no plan of its own. It takes a short cut only if the prompt that it was sent
teaches it and the tool's schema offers it, and it knows only the ids and versions it was shown.
"""

import re
import shutil
from pathlib import Path

from msgspec import json
from support.daemon import until
from support.repositories import commit, repository
from support.rig import together
from support.scenarios.coding import coding

from wakeful.core.prompt import Answer, Input
from wakeful.models.scripted import call, say

EXAMPLE = Path(__file__).parents[2] / "examples" / "tickets"
LESSON = "Run one test with sh test.sh."


def offers(ask, tool, argument):
    (schema,) = (it for it in ask.request.prompt.tools if it.name == tool)
    return argument in json.decode(json.encode(schema))["parameters"]["properties"]


def closing(ask, tool, **arguments):
    is_taught = "`reply`" in ask.request.prompt.system and offers(ask, tool, "reply")
    return call(tool, **arguments, **({"reply": "It is in hand."} if is_taught else {}))


def shown(ask, pattern):
    texts = (it.text if isinstance(it, Input) else str(it) for it in ask.request.entries)
    return re.findall(pattern, "\n".join(texts))[-1]


def called(ask):
    """The tools called since the last news."""
    names = []
    for entry in ask.request.entries:
        if isinstance(entry, Answer):
            names += [it.name for it in entry.calls]
        elif isinstance(entry, Input):
            names = []
    return names


def intake(ask, news):
    system, done = ask.request.prompt.system, called(ask)
    if "is done with" in news:
        if done or "its Source holds all" in system:
            return say("cody is done")
        return call("show_ticket", ticket_id=shown(ask, r"tkt_\d+"))
    if "for an existing ticket" in system and not done:
        return call("query_tickets", text="greet")
    if "create_ticket" not in done:
        ticket = {"title": "Greet the world", "body": "greet.sh says hello, world."}
        if "`delegate_to`" in system and offers(ask, "create_ticket", "delegate_to"):
            return closing(ask, "create_ticket", **ticket, delegate_to="cody")
        return call("create_ticket", **ticket)
    if not ask.results[-1].get("delegation") and "delegate_ticket" not in done:
        return closing(ask, "delegate_ticket", ticket_id=shown(ask, r"tkt_\d+"), bot="cody")
    return say("passed on")


def delegate(ask, news):
    system, done = ask.request.prompt.system, called(ask)
    held = {"delegation_id": shown(ask, r"dlg_\d+")}
    seen = held | {"expected_version": int(shown(ask, r"version\W+(\d+)"))}
    if "delegated it to you" in news and "create_assignment" not in done:
        task = {"title": "Greet", "instructions": "Greet the world.", "flow": "coder-review"}
        start = closing(ask, "create_assignment", **task, **held)
        update = call("update_delegation", **seen, status="inprogress")
        if "`inprogress` in the same step" in system:
            return together(update, start)
        return start if done else update
    if "HANDED OFF" in news and "merge" not in done:
        coder = {"assignment_id": shown(ask, r'assignment_id="(asg_\d+)"')}
        if "show_merge_request" in system and not done:
            return call("show_merge_request", **coder)
        return closing(ask, "merge", **coder, commit=shown(ask, r"OFF (\w+)"), **held)
    if 'status="merged"' in news and not done:
        return closing(ask, "update_delegation", **seen, status="done", result="Merged")
    return say("noted")


def follower(ask):
    if not ask.from_assignment:
        news = [it.text for it in ask.request.entries if isinstance(it, Input)][-1]
        return (intake if "create_ticket" in ask.tools else delegate)(ask, news)
    answer = coding(ask)
    if "`implement`" in ask.news and "`save_repository_note`" in ask.request.prompt.system:
        return together(answer, call("save_repository_note", text=LESSON))
    return answer


def test_a_ticket_takes_six_orchestrator_calls_and_leaves_what_was_learnt(daemon, model):
    (daemon.home / "bots" / "ada.yaml").unlink()
    for folder in ("bots", "flows"):
        shutil.copytree(EXAMPLE / folder, daemon.home / folder, dirs_exist_ok=True)
    with (daemon.home / "bots" / "cody.yaml").open("a") as profile:
        profile.write("sandbox: none\n")
    commit(repository(daemon.home / "project"), **{"test.sh": "true\n"})
    model.script = follower
    daemon.start().send("greet.sh should greet the world. Have cody do it.", "iris")
    until(lambda: "cody is done" in daemon.said(bot="iris"), "iris to tell")
    assert len([it for it in model.asks if not it.from_assignment]) <= 6

    (ticket,) = daemon.items("/v1/tickets")
    history = [it["summary"] for it in daemon.items(f"/v1/tickets/{ticket['id']}/history")]
    steps = [it.split()[:2] for it in history if it.startswith(("reported", "merged", "closed"))]
    assert [it[0] if it[0] == "merged" else it[1] for it in steps] == [
        "inprogress",
        "merged",
        "done",
    ]
    assert ticket["state"] == "open"
    assert "asked for changes to" in daemon.cli("show", ticket["id"]).stdout

    assert not any(LESSON in str(it.request) for it in model.asks if "give_verdict" in it.tools)
    asked = len(model.asks)
    daemon.send("Once more, please.", "iris")
    coder = until(lambda: next((it for it in model.asks[asked:] if it.from_assignment), None))
    assert LESSON in str(coder.request.entries)
