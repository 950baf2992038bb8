import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.daemon import free_port

from wakeful.cli.client import Client, Unreachable
from wakeful.cli.event_stream import admit
from wakeful.core.errors import Mistake


class Dropping(BaseHTTPRequestHandler):
    """Takes a request whole, and hangs up on the first few."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.keys.append(self.headers["Idempotency-Key"])
        if len(self.server.keys) > self.server.drops:
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps({"id": "src_000001"}).encode())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("wakeful.cli.event_stream.RETRY_SECONDS", 0)
    with HTTPServer(("127.0.0.1", 0), Dropping) as made:
        made.keys = []
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        made.shutdown()


def send(url, tmp_path, token="t"):
    client = Client(tmp_path, {"WAKEFUL_URL": url, "WAKEFUL_TOKEN": token})
    return admit(client, "/v1/bots/ada/messages", None, {"text": "hi"}, print)


def test_an_unknown_outcome_is_repeated_under_the_same_key(server, tmp_path):
    server.drops = 2
    assert send(f"http://127.0.0.1:{server.server_port}", tmp_path) == {"id": "src_000001"}
    assert server.keys == [server.keys[0]] * 3
    assert server.keys[0]


def test_giving_up_names_the_key(server, tmp_path, monkeypatch):
    monkeypatch.setattr("wakeful.cli.event_stream.PATIENCE_SECONDS", 0)
    server.drops = 9
    with pytest.raises(Mistake) as raised:
        send(f"http://127.0.0.1:{server.server_port}", tmp_path)
    assert f"--key {server.keys[0]}" in str(raised.value)


def test_with_no_host_it_fails_at_once_and_says_how_to_start_one(tmp_path):
    with pytest.raises(Unreachable, match="wakeful serve"):
        send(f"http://127.0.0.1:{free_port()}", tmp_path)


@pytest.mark.parametrize(
    "url", ["localhost:8470", "http://", "http://127.0.0.1:x", "http://[", "é"]
)
def test_a_bad_address_is_a_mistake(url, tmp_path):
    with pytest.raises(Mistake, match="WAKEFUL_URL"):
        send(url, tmp_path)


def test_a_bad_token_is_not_repeated_in_the_error(tmp_path):
    with pytest.raises(Mistake, match="WAKEFUL_TOKEN") as raised:
        send(f"http://127.0.0.1:{free_port()}", tmp_path, token="secret\nmore")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("variable", ["WAKEFUL_TOKEN", "WAKEFUL_URL"])
def test_an_empty_variable_does_not_fall_back_on_the_owners_files(server, tmp_path, variable):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/token").write_text("owners")
    (tmp_path / "data/url").write_text(f"http://127.0.0.1:{server.server_port}")
    with pytest.raises(Mistake, match=f"{variable} is empty"):
        Client(tmp_path, {variable: ""}).post("/v1/pause")
    assert server.keys == []
