import base64
import hmac
import http.client
import json
import socket
from contextlib import ExitStack

import pytest
from support.daemon import Daemon, ModelServer, free_port, until
from support.webhooks import HOOKS, SECRET, SECRETS, STANDARD_KEY, bearer, github, push, standard

from wakeful.models.scripted import call, say

UNSET = {"unset": {"verify": "github", "secret_env": "NOT_SET"}}
TRUSTED = {"own": HOOKS["cron"] | {"trusted": True, "conversation": "ops"}}
SILENT = [{"name": "quiet", "wake": "silent", "match": {"kind": "event"}}]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Shared by the tests that neither restart it nor wake its bot."""
    model = ModelServer()
    made = Daemon(tmp_path_factory.mktemp("hooks"), model)
    made.configure(ada={"hooks": HOOKS | UNSET | TRUSTED, "policy": SILENT})
    made.env |= SECRETS
    yield made.start()
    made.kill()
    model.shutdown()
    model.server_close()
    assert "Traceback" not in made.log.read_text()
    assert SECRET not in made.log.read_text()


def deliver(host, name, delivery, bot="ada"):
    return host.request("POST", f"/hooks/{bot}/{name}", *delivery)[:2]


def source(host, name, delivery):
    status, receipt = deliver(host, name, delivery)
    assert status == 200, receipt
    return host.get(f"/v1/sources/{receipt['id']}")


def journal(host):
    return host.cli("journal", "log", "--json").stdout.splitlines()


def test_a_delivery_is_an_untrusted_event_whose_text_is_its_small_payload(host):
    made = source(host, "repo", github({"action": "opened"}, "issues", form=True))
    assert (made["kind"], made["author"], made["sender"]) == ("event", "external", "hook:repo")
    assert (made["topic"], made["text"]) == ("issues.opened", '{"action": "opened"}')
    assert (made["conversation"], made["trusted"], made["file_ids"]) == ("dm", False, [])


def test_a_hook_can_be_trusted_and_name_its_conversation(host):
    made = source(host, "own/?topic=backup.done", bearer(b"all well"))
    assert (made["conversation"], made["trusted"], made["topic"]) == ("ops", True, "backup.done")
    assert source(host, "own", bearer(b""))["topic"] == "own"


def test_a_redelivery_is_the_same_source_and_its_id_belongs_to_one_hook(host):
    paid = {"type": "invoice.paid"}
    first = source(host, "shop?topic=other", standard(paid, "same", age_seconds=100))
    assert first["topic"] == "invoice.paid"
    assert source(host, "shop", standard(paid, "same")) == first
    others = [source(host, name, bearer(paid, "same"))["id"] for name in ("cron", "own", "cron")]
    assert len({first["id"], *others}) == 3
    assert deliver(host, "cron", bearer(b"other", "same"))[0] == 409
    assert source(host, "cron", bearer(paid)) != source(host, "cron", bearer(paid))


def test_what_is_forged_malformed_or_too_large_writes_nothing(host):
    before = journal(host)
    body, headers = github({})
    unproved = [
        deliver(host, "repo", github({}, secret="guess")),
        deliver(host, "repo", (body + b" ", headers)),
        deliver(host, "repo", (body, headers | {"X-Hub-Signature-256": "sha256=é"})),
        deliver(host, "repo", (body, {})),
        deliver(host, "shop", standard({}, key=b"guess")),
        deliver(host, "shop", standard({}, age_seconds=400)),
        deliver(host, "shop", (b"{}", standard({})[1] | {"webhook-id": "é"})),
        deliver(host, "shop", (b"{}", standard({})[1] | {"webhook-timestamp": "nan"})),
        deliver(host, "cron", bearer({}, secret="guess")),
        deliver(host, "cron", (body, {})),
        deliver(host, "unset", github({}, secret="")),
        deliver(host, "nothing", github({})),
        deliver(host, "repo", github({}), bot="nobody"),
    ]
    assert unproved[0][0] == 401
    assert unproved == [unproved[0]] * len(unproved)
    assert deliver(host, "repo", github(b"{"))[0] == 400
    assert deliver(host, "shop", standard(b"not json"))[0] == 400
    for name in "repo", "nothing":
        assert deliver(host, name, (None, headers | {"Content-Length": str(26 << 20)}))[0] == 413
    assert journal(host) == before
    log = host.log.read_text()
    assert "ada/unset accepts nothing: NOT_SET is not set" in log
    assert log.count("ada/repo refused a delivery: its X-Hub-Signature-256 is wrong") == 1


def test_a_large_payload_is_whole_after_a_kill_and_the_bot_can_page_through_it(daemon, model):
    wake = [{"name": "all", "wake": "now"}]
    daemon.configure(ada={"hooks": HOOKS, "policy": wake})
    daemon.env |= SECRETS
    daemon.start("--paused")
    delivery = github(push(2000))
    first = source(daemon, "repo", delivery)
    daemon.restart()
    assert source(daemon, "repo", delivery) == first
    file = daemon.get(f"/v1/files/{first['file_ids'][0]}")
    assert (file["name"], base64.b64decode(file["data"])) == ("payload.json", delivery[0])

    read = call("read_inbox", id=first["file_ids"][0], offset=len(delivery[0]) - 50)
    model.script = lambda ask: say(ask.results[0]["text"]) if ask.results else read
    daemon.post("/v1/resume")
    daemon.turns_ended(1)
    assert daemon.said() == [delivery[0][-50:].decode()]
    assert "commits: 2000 items" in model.asks[0].news
    assert len(model.asks[0].news) < 3000


def test_hooks_on_their_own_address_expose_nothing_else_and_follow_a_reload(daemon):
    port = free_port()
    settings = {"hooks_listen": f"127.0.0.1:{port}", "door": {"max_hook_bytes": 1000}}
    daemon.configure(settings, ada={"hooks": {"repo": HOOKS["repo"]}})
    daemon.env |= SECRETS
    daemon.start()

    def status(method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        token = {"Authorization": f"Bearer {daemon.env['WAKEFUL_TOKEN']}"}
        connection.request(method, path, body, headers or token)
        with connection.getresponse() as response:
            return response.status

    slow_body, slow_head = (socket.create_connection(("127.0.0.1", port), 60) for _ in "12")
    slow_body.sendall(b"POST /hooks/ada/repo HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
    slow_head.sendall(b"POST /hooks/ada/repo HTTP/1.1\r\n")
    body, headers = github({})
    assert status("POST", "/hooks/ada/repo", body, headers | {"Host": "tunnel.example"}) == 200
    assert status("POST", "/hooks/ada/repo", iter([b" " * 600] * 2), headers) == 413
    assert deliver(daemon, "repo", github({}))[0] == 404
    for path in "/", "/healthz", "/metrics", "/v1/bots", "/hooks/../v1/bots", "/v1/openapi.json":
        assert status("GET", path) in (404, 405)

    daemon.configure(settings, ada={"hooks": {"cron": HOOKS["cron"]} | UNSET})
    daemon.post("/v1/reload")
    assert status("POST", "/hooks/ada/repo", *github({})) == 401
    assert status("POST", "/hooks/ada/cron", *bearer({})) == 200
    until(lambda: "ada/unset accepts nothing" in daemon.log.read_text())
    with slow_body, slow_head:
        assert slow_body.recv(100).startswith(b"HTTP/1.1 400")
        assert slow_head.recv(100) == b""
    assert [json.loads(it["text"]) for it in daemon.items("/v1/bots/ada/inbox")] == [{}, {}]
    assert daemon.stop() == 0


def test_unfinished_large_bodies_fill_only_so_much_and_shut_out_no_usual_one(daemon):
    daemon.configure({"door": {"max_hook_bytes": 200_000}}, ada={"hooks": HOOKS, "policy": SILENT})
    daemon.env |= SECRETS
    daemon.start()
    head = b"POST /hooks/ada/repo HTTP/1.1\r\nHost: x\r\nContent-Length: 200000\r\n\r\n"
    large = bearer(b"x" * 190_000)
    with ExitStack() as unfinished:
        for _ in range(6):
            sender = socket.create_connection(("127.0.0.1", daemon.port))
            unfinished.enter_context(sender).sendall(head + b" " * 120_000)
        until(lambda: deliver(daemon, "cron", large)[0] == 429)
        assert deliver(daemon, "repo", github({}))[0] == 200
    until(lambda: deliver(daemon, "cron", large)[0] == 200)


def test_gitlab_proves_itself_with_its_own_header(host):
    body = b'{"object_kind": "pipeline"}'
    headers = {"Authorization": "", "X-Gitlab-Token": SECRET, "Idempotency-Key": "gitlab-1"}
    assert source(host, "cron", (body, headers))["topic"] == "pipeline"
    assert deliver(host, "cron", (body, headers | {"X-Gitlab-Token": "wrong"}))[0] == 401


def test_svix_headers_are_those_of_standard_webhooks(host):
    body, headers = standard({"type": "user.created"}, id="msg_svix")
    svix = {name.replace("webhook-", "svix-"): value for name, value in headers.items()}
    assert source(host, "shop", (body, svix)) == source(host, "shop", (body, headers))
    assert deliver(host, "shop", (body + b" ", svix))[0] == 401


def test_a_challenge_is_answered_and_is_no_delivery(host):
    def challenge(name):
        connection = http.client.HTTPConnection(host.url.removeprefix("http://"))
        connection.request("POST", f"/hooks/ada/{name}", b"{}", {"webhook-challenge": "abc"})
        with connection.getresponse() as response:
            return response.status, response.headers["webhook-challenge-response"]

    before = journal(host)
    signature = hmac.digest(hmac.digest(STANDARD_KEY, b"wev-v1", "sha256"), b"abc", "sha256")
    assert challenge("shop") == (204, f"v1,{base64.b64encode(signature).decode()}")
    assert challenge("cron") == challenge("none") == (401, None) and journal(host) == before
