"""Two real Hosts and a real PostgreSQL."""

import http.client
import json
import signal
import threading

import pytest
from support.daemon import TOKEN, free_port, script, until
from support.hosting import in_loop
from support.postgres import run_sql
from support.rig import write_home

from wakeful.core.errors import Mistake
from wakeful.gateway.cluster import joining
from wakeful.host import Host, load
from wakeful.models.scripted import call, say
from wakeful.store.journal import Store, journal_folder
from wakeful.store.lock import opened, try_lock


def hand_over(host):
    """A standby is ready a moment after it starts."""

    def is_done():
        status, answer, _ = host.request("POST", "/v1/handover")
        assert status in (200, 409), answer
        return status == 200

    until(is_done, "a handover")


def events(host):
    connection = http.client.HTTPConnection("127.0.0.1", host.port, timeout=60)
    connection.request("GET", "/v1/events", headers={"Authorization": f"Bearer {TOKEN}"})
    lines = connection.getresponse()
    return (json.loads(line[6:]) for line in lines if line.startswith(b"data: "))


def test_a_standby_answers_as_the_leader_does_and_then_takes_over_waking_nothing(pair, model):
    first, second = pair
    assert (first.role(), second.role()) == ("leader", "standby")
    assert second.request("GET", "/healthz")[0] == 200
    stream = events(second)
    for number, (writer, reader) in enumerate([(second, second), (first, second)], 1):
        sent = writer.send(f"message {number}", key=f"key {number}")
        assert reader.said("human")[-1] == f"message {number}"
        reader.turns_ended(number)
    wrong = {"Authorization": "Bearer wrong"}
    assert second.request("POST", "/v1/bots/ada/messages", {"text": "x"}, wrong)[0] == 401
    assert second.request("GET", "/v1/bots", None, wrong)[0] == 401
    assert b"message 2" in second.request("GET", "/bots/ada")[1]
    assert second.request("GET", "/metrics")[0] == 200
    assert second.cli("reload").returncode == 0

    first.kill()
    assert second.send("message 2", key="key 2")["id"] == sent["id"]
    assert second.role() == "leader"
    assert len(model.asks) == 2
    second.send("message 3")
    texts = (it["source"]["text"] for it in stream if "source" in it)
    assert [next(texts) for _ in range(3)] == ["message 1", "message 2", "message 3"]


def test_no_request_fails_in_a_handover_or_when_the_leader_stops(pair):
    first, second = pair
    statuses, done = [], {host: threading.Event() for host in pair}

    def send(host):
        while not done[host].is_set():
            body = {"text": "passing", "topic": "t"}
            statuses.append(host.request("POST", "/v1/bots/ada/events", body)[0])

    senders = [threading.Thread(target=send, args=(it,)) for it in pair]
    for sender in senders:
        sender.start()
    try:
        hand_over(first)
        assert (first.role(), second.role()) == ("standby", "leader")
        hand_over(first)
        assert (first.role(), second.role()) == ("leader", "standby")
        done[first].set()
        senders[0].join()
        assert first.stop() == 0
        second.leads()
    finally:
        for host, sender in zip(pair, senders, strict=True):
            done[host].set()
            sender.join()
    assert set(statuses) == {200}
    assert len(second.items("/v1/bots/ada/inbox")) == len(statuses)
    refused = second.cli("handover")
    assert refused.returncode and "no standby" in refused.stderr
    second.kill()
    with Store(journal_folder(second.home)) as store:
        asked = [it.fact for it in store.history() if it.type == "request_made"]
    assert {(it.route, it.by) for it in asked} == {("hand_over", "owner")}


def test_a_paused_start_of_a_standby_holds_the_work_of_the_home_until_it_is_resumed(new_peer):
    first, second = new_peer().start(), new_peer().start("--paused")
    assert first.get("/v1/status")["paused"]
    second.post("/v1/resume")
    first.stop()
    second.leads()
    assert not second.get("/v1/status")["paused"]


@in_loop
async def test_a_paused_start_fails_if_the_leader_cannot_be_asked(copies, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "PAUSE_SECONDS", 0.3)
    for name in "ab":
        write_home(tmp_path / name, {"journal": {"postgres_env": "JOURNAL_URL"}})
    async with Host(load(tmp_path / "a")).running(listen=False):
        with pytest.raises(Mistake, match="--paused could not hold the work, since the leader"):
            async with Host(load(tmp_path / "b")).running(paused=True):
                pass


def test_the_error_for_a_malformed_url_shows_an_example_that_the_log_does_not_blank(new_peer):
    host = new_peer()
    host.env["JOURNAL_URL"] = "mysql://me:hunter2@127.0.0.1/x"
    served = host.cli("serve")
    assert served.returncode == 1 and "such as postgresql://USER@HOST/DATABASE" in served.stderr
    assert "hunter2" not in served.stderr and "[secret]" not in served.stderr


def test_a_frozen_leader_is_replaced_and_follows_when_it_thaws(pair):
    first, second = pair
    first.process.send_signal(signal.SIGSTOP)
    second.leads()
    second.send("while it was frozen")
    first.process.send_signal(signal.SIGCONT)
    assert first.said("human") == ["while it was frozen"]
    first.send("after")
    assert (first.role(), second.role()) == ("standby", "leader")


def test_senders_get_503_while_the_database_is_away_and_work_goes_on_after(pair, postgres):
    pair[0].send("before")
    pair[1].turns_ended(1)
    postgres.stop()
    try:
        for host in pair:
            until(lambda host=host: host.request("GET", "/healthz")[0] == 503)
            assert host.refusal("/v1/bots/ada/messages", text="refused") == (503, "unavailable")
            assert host.said("human") == ["before"]
    finally:
        postgres.start()
    until(lambda: all(host.request("GET", "/healthz")[0] == 200 for host in pair))
    pair[1].send("after")
    pair[0].turns_ended(2)
    assert pair[0].said("human") == ["before", "after"]


def test_erasure_reaches_a_host_that_was_away_and_its_compaction(pair):
    first, second = pair
    source = second.send("the secret is swordfish")
    second.turns_ended(1)
    second.kill()
    first.post(f"/v1/sources/{source['id']}/forget")
    assert "swordfish" not in str(second.start().said("human"))
    assert second.cli("journal", "compact").returncode == 0
    assert b"swordfish" not in (second.home / "data" / "journal" / "data.mdb").read_bytes()
    # It still follows, in the new file, and knows an issued token and its end as the leader does.
    token = first.post("/v1/tokens", name="watcher", scopes=["metrics"])
    theirs = {"Authorization": f"Bearer {token['token']}"}
    assert second.request("GET", "/metrics", None, theirs)[0] == 200
    assert second.request("POST", "/v1/handover", None, theirs)[0] == 403
    first.post(f"/v1/tokens/{token['id']}/revoke")
    assert second.request("GET", "/metrics", None, theirs)[0] == 401


def test_a_deposed_leader_ends_its_command_and_the_next_does_not_repeat_it(new_peer, model):
    model.script = script(
        call("shell", command="echo ran >> runs; flock held sleep 600"), say("done")
    )
    host = new_peer()
    host.configure(ada={"tools": {"shell": "allow"}})
    host.start().send("DELEGATE")
    workspace = host.home / "workspaces" / "ada"

    def is_running():
        with opened(workspace / "held") as descriptor:
            return not try_lock(descriptor)

    until(lambda: (workspace / "held").exists() and is_running())
    run_sql(host.env["JOURNAL_URL"], "UPDATE wakeful_homes SET epoch = epoch + 1")
    until(lambda: not is_running(), "the command to end")
    until(lambda: any("outcome unknown" in str(ask.results) for ask in model.asks))
    assert (workspace / "runs").read_text() == "ran\n"


# This makes a Host an old one, to which one message is a Fact of a later version.
OLDER = """
from wakeful.store.postgres import local_copy
decoded = local_copy._decoded
def older(log, seq, stored):
    if b"a newer Fact" in stored:
        raise local_copy.Outdated(seq)
    return decoded(log, seq, stored)
local_copy._decoded = older
"""


def test_in_a_rolling_upgrade_the_older_host_passes_all_on_and_then_catches_up(new_peer, tmp_path):
    old, new = new_peer(), new_peer()
    (tmp_path / "sitecustomize.py").write_text(OLDER)
    old.env["PYTHONPATH"] = str(tmp_path)
    old.start()
    hand_over(new.start())
    old.send("a newer Fact")
    assert old.said("human") == ["a newer Fact"]
    assert (old.role(), old.request("GET", "/healthz")[0]) == ("standby", 200)
    assert "upgrade this Host" in old.log.read_text()
    assert old.stop() == 0
    del old.env["PYTHONPATH"]
    hand_over(old.start())
    assert (old.role(), old.said("human")) == ("leader", ["a newer Fact"])


def test_a_standby_passes_on_a_webhook_that_comes_to_its_own_address(new_peer):
    hosts, ports = [new_peer(), new_peer()], [free_port(), free_port()]
    hooks = {"hooks": {"ci": {"verify": "bearer", "secret_env": "HOOK_SECRET"}}}
    for host, port in zip(hosts, ports, strict=True):
        host.env["HOOK_SECRET"] = "a-long-enough-secret-0123456789"
        host.configure({"hooks_listen": f"127.0.0.1:{port}"}, ada=hooks)
        host.start()
    connection = http.client.HTTPConnection("127.0.0.1", ports[1], timeout=60)
    text = "built " * 200_000
    connection.request("POST", "/hooks/ada/ci", text, {"Authorization": "Bearer wrong"})
    assert connection.getresponse().status == 401
    connection.close()
    headers = {"Authorization": f"Bearer {hosts[0].env['HOOK_SECRET']}"}
    connection.request("POST", "/hooks/ada/ci", text, headers)
    assert connection.getresponse().status in (200, 202)
    assert len(hosts[1].items("/v1/bots/ada/inbox", sender="hook:ci")) == 1
