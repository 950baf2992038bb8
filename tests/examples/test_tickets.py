"""The example home, the real Host and the real commands."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.daemon import until
from support.repositories import commit, git, repository
from support.scenarios.coding import coding
from support.workplaces import needs_sandbox

from wakeful.core.prompt import ModelError
from wakeful.models.scripted import call, say

EXAMPLE = Path(__file__).parents[2] / "examples" / "tickets"


def intake(ask):
    if ask.step == 0:
        return call("create_ticket", title="Greet the world", body="greet.sh says hello, world.")
    if ask.step == 1:
        return call("delegate_ticket", ticket_id=ask.results[0]["ticket_id"], bot="cody")
    return say("cody is done" if "is done with" in ask.news else "passed on")


def ran(daemon, *words, stdin=""):
    done = daemon.cli(*words, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_ticket_goes_from_delegation_to_closure_with_a_kill_between_each_step(daemon, model):
    needs_sandbox()
    (daemon.home / "bots" / "ada.yaml").unlink()
    for folder in ("bots", "flows"):
        shutil.copytree(EXAMPLE / folder, daemon.home / folder, dirs_exist_ok=True)
    repo = repository(daemon.home / "project")
    commit(repo, **{"greet.sh": "echo hello\n", "test.sh": "sh greet.sh | grep -q hello\n"})
    # Each of these begins a step, at which the model is down until the Host has been killed.
    steps = ["delegated it", "`implement`", "Review commit", "`fix`", "The last review"]
    steps += ["`hand-off`", "HANDED OFF", 'status="merged"', "is done with"]
    reached = []

    def script(ask):
        if steps and steps[0] in ask.news:
            reached.append(steps[0])
            raise ModelError("passing", "down")
        return intake(ask) if "create_ticket" in ask.tools else coding(ask)

    model.script = script
    daemon.start().send("greet.sh should greet the world", "iris")
    while steps:
        until(lambda: steps[0] in reached, steps[0])
        daemon.kill()
        steps.pop(0)
        daemon.start()
    until(lambda: "cody is done" in daemon.said(bot="iris"), "iris to tell")
    (ticket,) = daemon.items("/v1/tickets")
    assert (ticket["state"], ticket["delegation"]["status"]) == ("open", "done")
    ran(daemon, "ticket", "close", ticket["id"], "completed", "It greets the world.")
    daemon.restart()

    shown = json.loads(ran(daemon, "ticket", "show", ticket["id"], "--json"))
    (merge,) = shown["merge_requests"]
    assert [it["verdict"] for it in merge["reviews"]] == ["changes_requested", "approved"]
    assert (shown["closure"]["reason"], merge["state"]) == ("completed", "merged")
    assert merge["merge_commit"] == git(repo, "rev-parse", "main")
    assert (repo / "greet.sh").read_text() == "echo hello, world\n"
    assert "+echo hello, world" in ran(daemon, "ticket", "diff", ticket["id"])
    moves = daemon.get(f"/v1/assignments/{merge['assignment_id']}/flow")["moves"]
    assert [it["state"] for it in moves] == ["implement", "review", "fix", "review", "hand-off"]
    ran(daemon, "journal", "verify")


def test_a_person_merges_what_the_bot_may_not(daemon, model, tmp_path):
    repo = repository(tmp_path / "repo")
    daemon.configure(ada={"extends": "coder", "workspace": str(repo), "tools": {"merge": "deny"}})
    model.script = coding
    id = daemon.start().post("/v1/tickets", title="Greet")["id"]
    ran(daemon, "ticket", "delegate", id, "ada")
    daemon.turns_ended(2)
    (repo / "greet.sh").write_text("mine\n")
    refused = daemon.cli("ticket", "merge", id)
    assert refused.returncode == 1 and "greet.sh" in refused.stderr
    (repo / "greet.sh").unlink()
    assert "is merged as" in ran(daemon, "ticket", "merge", id)
    assert "merged  approved" in ran(daemon, "ticket", "merges")


def test_the_commands_work_a_ticket_and_racing_requests_have_one_winner(daemon):
    daemon.start()
    id = ran(
        daemon, "ticket", "create", "Red \x1b[2J build", "-", stdin="\ufeffSince {monday}.\r\n"
    )
    other = daemon.post("/v1/tickets", title="Flaky login")["id"]
    ran(daemon, "tag", "create", "ci/cd")
    ran(daemon, "ticket", "tag", str(int(id[4:])), "CI/CD")
    ran(daemon, "tag", "rename", "ci/cd", "ci")
    ran(daemon, "ticket", "relate", id, "blocks", other)
    ran(daemon, "ticket", "delegate", id, "sam", "--person")
    ran(daemon, "ticket", "update", id, "waiting", "--waiting-reason", "Which branch?")
    (_, line) = ran(daemon, "ticket", "list", "monday", "--tag", "ci", "--state", "open").split(
        "\n"
    )
    assert "sam: waiting, asks" in line and "\x1b" not in line
    ran(daemon, "ticket", "answer", id, "main")
    shown = ran(daemon, "ticket", "show", id)
    assert "Since {monday}." in shown and "owner answered" in shown and "\x1b" not in shown
    stale = daemon.cli("ticket", "edit", id, "--title", "New", "--expect", "1")
    assert stale.returncode == 1 and "is at version 3" in stale.stderr
    first = daemon.get("/v1/tickets?limit=1")
    assert daemon.get(f"/v1/tickets?after={first['next']}")["items"][0]["id"] == other

    def close(number):
        body = {"reason": "obsolete", "explanation": str(number), "expected_version": 3}
        return daemon.request("POST", f"/v1/tickets/{id}/close", body)[:2]

    with ThreadPoolExecutor(8) as pool:
        (status, won), *lost = sorted(pool.map(close, range(8)), key=lambda it: it[0])
    assert status == 200
    assert [(it[0], it[1]["error"]["current"]) for it in lost] == [(409, won)] * 7
