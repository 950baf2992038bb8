import asyncio
import json
import resource
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families
from support.daemon import TOKEN, script, until
from support.rig import write_home

from wakeful import __version__
from wakeful.core.prompt import ModelError
from wakeful.gateway.channels.refusals import Refusals, refusals
from wakeful.host import Host, load
from wakeful.models.scripted import call


def metrics(daemon):
    status, body, _ = daemon.request("GET", "/metrics")
    assert status == 200
    return {
        (sample.name.removeprefix("wakeful_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(body.decode())
        for sample in family.samples
    }


def test_status_and_metrics_show_what_waits_and_why(daemon, model):
    usual = script(call("shell", command="make"))

    def answer(ask):
        if "FAIL" in ask.news:
            raise ModelError("lasting", "no such model")
        return usual(ask)

    model.script = answer
    daemon.configure(ada={}, bob={}, eve={"budget": {"tokens_per_day": 0}})
    daemon.start().send("DELEGATE")
    approval = daemon.approval()
    daemon.send("FAIL", "bob")
    daemon.turns_ended(1), daemon.turns_ended(1, "bob")
    daemon.post("/v1/bots/bob/pause")
    daemon.send("one", "bob"), daemon.send("two", "bob")

    found = json.loads(daemon.cli("status", "--json").stdout)
    assert (found["pid"], found["version"]) == (daemon.process.pid, __version__)
    assert (found["backlog"], found["needs_repair"], found["pending_approvals"]) == (2, 1, 1)
    assert (found["paused"], found["disk_full"], found["running_turns"]) == (False, False, 0)
    assert [(it["bot"], it["hold"], it["assignment_id"]) for it in found["held"]] == [
        ("bob", "paused", None),
        ("eve", "budget", None),
        ("ada", "approval", approval["assignment_id"]),
    ]
    shown = daemon.cli("status").stdout
    assert "2 (bob 2)" in shown
    assert f"it waits for {approval['id']}" in shown

    figures = metrics(daemon)
    assert (figures["sources_pending", "bob"], figures["turns_held", "approval"]) == (2, 1)
    assert (figures["facts_total",], figures["turns_total", "ada"]) == (found["facts"], 1)
    assert figures["process_resident_memory_bytes",] > 0
    for path in ("/metrics", "/v1/status"):
        assert daemon.request("GET", path, headers={"Authorization": ""})[0] == 401

    daemon.kill()
    done = daemon.cli("status")
    assert done.returncode == 1
    assert "no Host answers" in done.stderr


def test_status_answers_while_the_disk_is_full(daemon):
    daemon.start()
    size = (daemon.home / "data/journal/data.mdb").stat().st_size
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size + 10_000, unlimited))
    assert daemon.refusal("/v1/bots/ada/events", topic="big", text="x" * 500_000)[0] == 503
    assert "FULL" in daemon.cli("status").stdout
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    until(lambda: not daemon.get("/v1/status")["disk_full"], "room")


def test_the_command_imports_nothing_heavy(tmp_path):
    code = "import sys, wakeful.cli.main, wakeful.cli.commands.status; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert not {"msgspec", "aiohttp", "yaml", "lmdb", "asyncio"} & set(loaded.split())


def test_refused_senders_are_counted_and_named(daemon, monkeypatch):
    async def refuse_and_ask():
        async with Host(load(daemon.home)).running() as site:
            for _ in range(3):
                refusals(site).note("ada", "telegram", "senders", "77", "Eve\x1b[2J", 0)
            daemon.env["WAKEFUL_URL"] = site.url
            shown = await asyncio.to_thread(daemon.cli, "status")
            return shown.stdout, await asyncio.to_thread(metrics, daemon)

    monkeypatch.setenv("WAKEFUL_TOKEN", TOKEN)
    shown, figures = asyncio.run(refuse_and_ask())
    assert shown.splitlines()[-1].split() == [
        *("ada", "77", "3", "channels.telegram.senders", "Eve\\x1b[2J")
    ]
    assert figures["channel_refusals_total", "ada", "telegram"] == 3


def test_one_who_has_since_been_listed_is_no_longer_named(tmp_path):
    telegram = {"token_env": "TELEGRAM_TOKEN", "owners": [77], "senders": [78]}
    home, refused = load(write_home(tmp_path, ada={"channels": {"telegram": telegram}})), Refusals()
    refused.note("ada", "telegram", "senders", "77", "Sam", 0)
    refused.note("ada", "telegram", "approvers", "78", "Kim", 0)
    refused.note("ada", "telegram", "senders", "78", "Kim", 0, why="it was forged")
    assert [(it.setting, it.id) for it in refused.latest(home)] == [
        ("approvers", "78"),
        ("senders", "78"),
    ]
