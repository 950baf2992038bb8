"""Two real Hosts and a real PostgreSQL."""

import http.client
import json
import signal
import threading

from support.daemon import TOKEN, until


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
    statuses, done = [], threading.Event()

    def send(host):
        while not done.is_set():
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
    finally:
        done.set()
        for sender in senders:
            sender.join()
    assert set(statuses) == {200}
    assert len(second.items("/v1/bots/ada/inbox")) == len(statuses)
    assert first.stop() == 0
    second.send("still there?")
    refused = second.cli("handover")
    assert refused.returncode and "no standby" in refused.stderr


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
