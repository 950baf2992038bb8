"""Claude Code and Codex take a ticket to its merge, in the sandbox, on a scripted model."""

import json
from functools import partial

import pytest
from support.daemon import until
from support.projects import add_project, package_index, tickets_for
from support.real_agents import KEY, claude, codex, real_coder
from support.repositories import git, repository
from support.scenarios.coding import coding


@pytest.fixture
def index():
    with package_index() as index:
        yield index


@pytest.fixture(params=[claude, codex])
def coder(daemon, request):
    with real_coder(daemon, request.param) as coder:
        yield coder


def has_saved(daemon, text):
    """An agent writes its session some time after it asks, and loses one that is killed before."""
    sessions = (daemon.home / "agents").rglob("*.jsonl")
    return any(text.encode() in session.read_bytes() for session in sessions)


def test_a_real_agent_takes_a_ticket_to_its_merge_across_kills(daemon, coder, index):
    settings, profile, seen = coder
    ada = {"extends": "coder", "workspace": "repo", "tickets": tickets_for(index)}
    daemon.configure(settings, ada=ada | profile)
    repo = repository(daemon.home / "repo")
    add_project(repo)
    daemon.model.script = coding
    daemon.start()
    ticket = daemon.post("/v1/tickets", title="Greet the world")
    daemon.post(f"/v1/tickets/{ticket['id']}/delegations", bot="ada")

    for word in ("wrold", "world"):
        approval = daemon.approval()
        assert approval["tool"] == "agent_execute"
        assert f"hello, {word}" in json.dumps(approval["arguments"])
        until(partial(has_saved, daemon, f"echo hello, {word}"), "the agent to save its session")
        daemon.restart()
        daemon.post(f"/v1/approvals/{approval['id']}", decision="allow")
    until(lambda: daemon.items("/v1/merge-requests", state="merged"), "the merge")
    daemon.restart()

    assert (repo / "greet.sh").read_text() == "echo hello, world\n"
    assert git(repo, "status", "--short") == ""
    assert len(daemon.items("/v1/approvals")) == 2
    assert index.downloads == ["idna"]
    headers, last = seen[-1]
    assert KEY in headers
    assert "WROTE wrold" in last and "You were interrupted" in last
    assert "Your earlier session is gone" not in last
    assert "agent" in daemon.cli("usage", "--by", "model").stdout
    until(lambda: not list((daemon.home / "agents").iterdir()), "its session to be removed")
