"""One real Host serves all of these: none of them leaves anything that another would mind."""

import http.client
import json
import socket

import pytest
from support.daemon import TOKEN, Daemon, ModelServer

MESSAGES = "/v1/bots/ada/messages"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    model = ModelServer()
    quiet = {"policy": [{"name": "quiet", "wake": "passive"}]}
    made = Daemon(tmp_path_factory.mktemp("api"), model)
    settings = {"public_url": "https://bots.example", "door": {"events_per_minute": 5}}
    made.configure(settings, ada=quiet, paged=quiet, flooded=quiet)
    yield made.start()
    made.kill()
    model.shutdown()
    assert "Traceback" not in made.log.read_text()


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status", "cause"),
    [
        ("POST", MESSAGES, {"text": "x"}, {"Authorization": None}, 401, "Bearer"),
        ("POST", MESSAGES, {"text": "x"}, {"Authorization": "Bearer é"}, 401, "Bearer"),
        ("POST", MESSAGES, {"text": "x"}, {"Host": "rebound.example"}, 403, "public_url"),
        ("POST", MESSAGES, {"text": "x"}, {"Origin": "http://page.example"}, 403, "other sites"),
        ("POST", MESSAGES, {"text": "x"}, {"Origin": "http://127.0.0.1:1"}, 403, "other sites"),
        ("POST", MESSAGES, {"text": "x"}, {"Origin": "null"}, 403, "other sites"),
        ("POST", MESSAGES, b"{not json", {}, 400, "malformed"),
        ("POST", MESSAGES, b'{"text": "\xff"}', {}, 400, "UTF-8"),
        ("POST", MESSAGES, b'{"text": "\\ud800"}', {}, 400, "bad body"),
        ("POST", MESSAGES, b"[" * 100_000, {}, 400, "object"),
        ("POST", MESSAGES, {}, {}, 400, "text"),
        ("POST", MESSAGES, {"text": 7}, {}, 400, "$.text"),
        ("POST", MESSAGES, {"text": " "}, {}, 400, "text"),
        ("POST", MESSAGES, {"text": "x", "author": "system"}, {}, 400, "author"),
        ("POST", MESSAGES, {"text": "x"}, {"Idempotency-Key": "k" * 2000}, 400, "at most"),
        ("POST", MESSAGES, {"text": "x" * (1 << 20)}, {}, 413, "max_body_bytes"),
        ("POST", "/v1/bots/ada/events", {"topic": "a\nb", "text": ""}, {}, 400, "one line"),
        ("POST", "/v1/bots/nobody/messages", {"text": "x"}, {}, 404, "nobody"),
        ("POST", "/v1/approvals/apr_1", {"decision": "allow"}, {}, 404, "apr_1"),
        ("GET", "/v1/sources/src_" + "9" * 40, None, {}, 404, "not an id"),
        ("GET", "/v1/bots/ada/inbox?state=lost", None, {}, 400, "state"),
        ("GET", "/v1/bots/ada/inbox?limit=1001", None, {}, 400, "1000"),
        ("GET", "/v1/bots/ada/inbox?after=x", None, {}, 400, "after"),
        ("GET", "/v1/nothing", None, {}, 404, "nothing"),
        ("DELETE", MESSAGES, None, {}, 405, "POST"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(
    host, method, path, body, headers, status, cause
):
    got, answer, _ = host.request(method, path, body, headers)
    assert got == status and cause in answer["error"]["message"]
    assert host.items("/v1/bots/ada/inbox") == []


def test_the_public_url_is_a_host_and_an_origin_of_ours(host):
    headers = {"Host": "bots.example", "Origin": "https://bots.example"}
    assert host.request("GET", "/v1/bots", headers=headers)[0] == 200


def test_a_chunked_body_past_the_limit_is_refused_before_it_ends(host):
    events = MESSAGES.replace("messages", "events")
    with socket.create_connection(("127.0.0.1", host.port), timeout=30) as link:
        head = f"POST {events} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        link.sendall(head.encode() + b"Transfer-Encoding: chunked\r\n\r\n")
        link.sendall(b"110000\r\n" + b" " * 0x110000 + b"\r\n")
        response = http.client.HTTPResponse(link)
        response.begin()
        assert json.load(response)["error"]["code"] == "too_large"


def test_lists_page_in_both_directions(host):
    sent = [host.send(str(number), "paged")["id"] for number in range(5)]
    for order, expected in (("false", sent), ("true", sent[::-1])):
        seen, after = [], ""
        while after is not None:
            page = host.get(f"/v1/bots/paged/inbox?limit=2&after={after}&newest_first={order}")
            seen, after = seen + [it["id"] for it in page["items"]], page["next"]
        assert seen == expected


def test_past_the_rate_events_get_429_and_a_person_still_gets_in(host):
    event = {"topic": "ci", "text": "x"}
    answers = [host.request("POST", "/v1/bots/flooded/events", event) for _ in range(8)]
    assert [status for status, _, _ in answers[:5]] == [200] * 5
    assert (answers[-1][0], answers[-1][2]["Retry-After"]) == (429, "1")
    assert host.send("hello", "flooded")["state"] == "pending"


def test_the_data_folder_is_the_owners_alone(host):
    data = host.home / "data"
    assert [path for path in [data, *data.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_a_path_that_was_served_before_still_checks_the_token_and_the_origin(host):
    path = "/v1/bots/ada"
    assert [host.request("GET", path)[0] for _ in range(2)] == [200, 200]
    assert host.request("GET", path, headers={"Authorization": None})[0] == 401
    assert host.request("GET", path, headers={"Origin": "http://page.example"})[0] == 403
