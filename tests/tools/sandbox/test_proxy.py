"""All servers are on the loopback, and names come from a resolver of the test's own."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
import uvloop
from support import system_programs
from support.workplaces import call, needs_sandbox, offered, workplace

from wakeful.core.errors import Refusal
from wakeful.core.settings.tools import Sandbox
from wakeful.tools.builtin import shell
from wakeful.tools.sandbox import proxy
from wakeful.tools.sandbox import runner as sandbox

PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.3"


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = body or f"{self.headers['Host'].split(':')[0]}{self.path}\n".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(address, tls=None):
    with ThreadingHTTPServer((address, 0), Echo) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    needs_sandbox()
    system_programs.program("curl")
    names = []

    async def resolve(host):
        names.append(host)
        return [PRIVATE if host.startswith(("inner.", PRIVATE)) else PUBLIC]

    monkeypatch.setattr(proxy, "resolve", resolve)
    monkeypatch.setattr(proxy, "is_public", lambda address: address == PUBLIC)
    return names


def sh(tmp_path, command, listed=(), **arguments):
    place = workplace(tmp_path, sandbox={"hosts": listed})
    return call(shell, place, "shell", command=command, **arguments)


def test_plain_http_reaches_listed_hosts_and_each_request_is_checked(tmp_path, looked_up):
    with serving(PUBLIC) as port:
        urls = " ".join(f"http://{it}.test:{port}/p?q" for it in ("a", "x.b", "c", "b", "xb"))
        ran = sh(tmp_path, f"curl -sf {urls}", ["A.test", "*.b.test"])
    assert ran.output == "a.test/p?q\nx.b.test/p?q\n"
    assert f"refused c.test:{port}, b.test:{port}, xb.test:{port}." in ran.hint
    assert looked_up == ["a.test", "x.b.test"]


def test_https_carries_large_bodies_both_ways(tmp_path):
    (tmp_path / "work").mkdir()
    key, cert = tmp_path / "key", tmp_path / "work/cert"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.test"
    make = [system_programs.program("openssl"), *request.split(), "-keyout", key, "-out", cert]
    subprocess.run(make, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    with serving(PUBLIC, tls) as port:
        post = f"curl -sS --cacert cert --data-binary @big https://a.test:{port} | cmp - big"
        ran = sh(tmp_path, f"head -c 5M /dev/urandom >big; {post}", [f"a.test:{port}"])
    assert ran == shell.Ran(0, "")


def test_with_no_hosts_a_refused_one_is_named_and_can_be_asked_for(tmp_path):
    assert "refused a.test. To ask" in sh(tmp_path, "curl -s https://a.test").hint
    with serving(PUBLIC) as port:
        command = f"curl -sf a.test:{port}"
        assert sh(tmp_path, command, hosts=[f"a.test:{port}"]).output == "a.test/\n"
        assert sh(tmp_path, command, hosts=["a.test"]).exit_code
        assert sh(tmp_path, command, ["a.test:443"]).exit_code


@pytest.mark.parametrize("host", ["inner.b.test", PRIVATE])
def test_only_a_host_that_the_profile_names_in_full_may_be_private(tmp_path, host):
    with serving(PRIVATE) as port:
        command = f"curl -sf {host}:{port}"
        assert sh(tmp_path, command, [host]).output == f"{host}/\n"
        asked = sh(tmp_path, command, hosts=[f"{host}:{port}"])
        for ran in (asked, sh(tmp_path, command, ["*"])):
            assert ran.exit_code and f"Not on the public internet: {host}:{port}" in ran.hint


def test_a_listed_host_is_out_of_reach_without_the_proxy(tmp_path):
    with serving(PUBLIC) as port:
        assert sh(tmp_path, f"curl -s --noproxy '*' {PUBLIC}:{port}", [PUBLIC]).exit_code == 7


def test_a_bad_request_and_a_host_that_is_down_get_answers(tmp_path):
    with serving(PUBLIC) as port:
        pass
    command = f"curl -s a.test:{port}; curl -s 127.0.0.1:{proxy.PORT}/; echo $no_proxy"
    assert sh(tmp_path, command, ["a.test", "localhost:1"]).output.splitlines() == [
        f"wakeful: a.test does not answer on port {port}",
        "wakeful: this proxy takes CONNECT and http:// URLs",
        "127.0.0.1,::1",
    ]


def test_more_connections_than_the_limit_wait_their_turn(tmp_path, monkeypatch):
    monkeypatch.setattr(proxy, "MAX_CONNECTIONS", 2)
    with serving(PUBLIC) as port:
        command = f"curl -sZ --parallel-immediate 'a.test:{port}/[1-12]' 2>/dev/null | wc -l"
        assert sh(tmp_path, command, ["a.test"]).output == "12\n"


def test_each_host_that_is_not_listed_needs_approval_in_one_spelling(tmp_path):
    tool = offered(shell, workplace(tmp_path, sandbox={"hosts": ["*.a.test"]}))["shell"]

    def needs(*hosts):
        found = tool.needs(None, None, tool.arguments("true", hosts))
        return [(need.value, need.rule) for need in found if need.kind == "host"]

    asked = needs("x.a.test", "B.test.:443", "b.test:81", "*.test")
    assert asked == [("b.test", "ask"), ("b.test:81", "ask"), ("*.test", "ask")]
    with pytest.raises(Refusal, match="no http://"):
        needs("https://b.test/")


@pytest.mark.parametrize(
    "settings", [{"hosts": ["https://a.test"]}, {"hosts": ["a.test"], "network": True}]
)
def test_hosts_that_would_not_mean_what_they_say_are_refused(settings):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(settings, Sandbox)


def test_a_started_program_talks_over_its_input_and_output_and_has_the_hosts(tmp_path):
    async def talk(port):
        place = workplace(tmp_path, sandbox={"hosts": ["a.test"]})
        script = 'while read -r url; do curl -s "$url"; done; echo bye >&2'
        async with sandbox.start(place, ["sh", "-c", script]) as program:
            program.writer.write(b"a.test:%d/one\n" % port)
            assert await program.reader.readline() == b"a.test/one\n"
        assert program.ended.result().output == "bye\n"

    with serving(PUBLIC) as port:
        uvloop.run(talk(port))
