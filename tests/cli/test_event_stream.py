import json
from contextlib import contextmanager
from http.client import HTTPConnection

from support.daemon import TOKEN
from support.shared_host import new_bot

from wakeful.models.scripted import say


@contextmanager
def stream(host, query, **headers):
    connection = HTTPConnection("127.0.0.1", host.port, timeout=60)
    headers["Authorization"] = f"Bearer {TOKEN}"
    connection.request("GET", f"/v1/events?{query}", headers=headers)
    yield connection.getresponse()
    connection.close()


def events_until(response, ending):
    found = []
    for line in response:
        if line.startswith(b"data: "):
            found.append(json.loads(line[6:]))
        if ending in line:
            return found


def test_drafts_come_between_their_turns_start_and_its_reply(host):
    bot = new_bot(host, lambda ask: say("one two three"))
    with stream(host, f"bot={bot}") as response:
        host.send("hi", bot)
        events = events_until(response, b"turn_ended")
    kinds = [it["type"] for it in events]
    places = [place for place, kind in enumerate(kinds) if kind == "draft"]
    assert kinds.index("turn_started") < places[0] <= places[-1] < kinds.index("message_sent")
    assert "".join(events[place]["text"] for place in places) == "one two three"


def test_it_resumes_from_last_event_id_and_catches_up_over_many_pages(host):
    bot, other = new_bot(host, policy=[{"name": "q", "match": {}, "wake": "silent"}]), new_bot(host)
    ids = [host.post(f"/v1/bots/{bot}/events", topic="t", text="x")["id"] for _ in range(250)]
    host.post(f"/v1/bots/{other}/events", topic="t", text="x")
    resume = {"Last-Event-ID": str(int(ids[9].removeprefix("src_")))}
    with stream(host, f"bot={bot}&after=0", **resume) as response:
        ready, *events = events_until(response, b": caught up")
    assert ready["type"] == "ready"
    assert [it["source"]["id"] for it in events] == ids[10:]


def test_a_bad_request_is_refused_before_the_stream_begins(host):
    assert host.request("GET", "/v1/events", headers={"Authorization": ""})[0] == 401
    assert host.request("GET", "/v1/events?bot=nobody")[0] == 404
    assert host.request("GET", "/v1/events?after=-1")[0] == 400
    assert host.request("GET", "/v1/events", headers={"Last-Event-ID": "x"})[0] == 400
