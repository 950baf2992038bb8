"""A push, its pull request, a comment, an issue and the merge, with a death at each commit."""

import shutil

import aiohttp
from support.crash_sweep import Job, run_once, sweep
from support.repositories import git, repository
from support.scenarios.coding import coding
from support.servers.github import TOKEN, GitHub

from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.tickets.cases import CreateTicket
from wakeful.core.tickets.delegations import Delegate
from wakeful.models.scripted import say


def bots(github, **forge):
    forge = github.settings | {"poll_seconds": 0.05} | forge
    return {"ada": {"extends": "coder", "workspace": "repo", "tickets": {"forge": forge}}}


async def reach_the_push(host):
    ticket = await host.do(CreateTicket("Greet the world", by=THE_OWNER), "create")
    id = ticket["id"] if isinstance(ticket, dict) else ticket.id
    await host.do(Delegate(id, "ada", by=THE_OWNER), "delegate")
    await host.until(lambda: host.records("push_cleared"))
    await host.settle()


def test_the_forges_steps_happen_once_wherever_the_host_dies(tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", TOKEN)
    start, repo = tmp_path / "start", repository(tmp_path / "repo")

    def prepare(home):
        for part in ("data", "clones", "repo"):
            shutil.copytree(start / part, home / part, symlinks=True)
        github.start_from(repo, home / "forge.git")
        github.add("/issues/1/comments", body="Shout it.")
        github.add("/issues", number=2, title="Next", labels=[{"name": "bot"}])

    async def play(host):
        await host.until(lambda: host.records("feedback_taken") and host.records("issue_taken"))
        await host.settle()
        api = f"{github.site}/api/v3/repos/acme/shop/pulls"
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as session:
            await session.put(f"{api}/1/merge")
            await host.until(lambda: host.records("clone_removed"))
            (branch,) = git(host.home / "forge.git", "branch", "--list", "wakeful/*").split()
            found = await session.get(api, params={"state": "all", "head": f"acme:{branch}"})
            pulls = len(await found.json())
        await host.settle()
        kinds = "commit_pushed", "feedback_taken", "issue_taken", "merge_landed", "alert_cleared"
        return {kind: len(host.records(kind)) for kind in kinds} | {
            "pulls": pulls,
            "reworks": sum("Shout it." in it.text for it in host.records("request_sent")),
            "greeting": git(host.home / "forge.git", "show", "main:greet.sh"),
        }

    with GitHub() as github:
        github.start_from(repo, tmp_path / "forge.git")
        # The way to the push is swept elsewhere, so it runs once, while the API is out of reach.
        first = Job(
            reach_the_push,
            coding,
            bots=bots(github, api_url=f"{github.site}/nowhere"),
            prepare=lambda home: shutil.copytree(repo, home / "repo"),
        )
        run_once(start, first)
        ada = bots(github, label="bot")
        job = Job(play, lambda ask: say("noted"), bots=ada, calls_at_once=3, prepare=prepare)
        end = sweep(tmp_path, job)
    assert end.pop("greeting") == "echo hello, world"
    assert set(end.values()) == {1}, end
