"""The real `wakeful serve`, talking to a scripted Chat Completions server on loopback."""

import http.client
import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.rig import MODEL, write_home

from wakeful.core.prompt import (
    Answer,
    Call,
    Input,
    ModelError,
    ModelRequest,
    Prompt,
    Result,
    ToolSchema,
)
from wakeful.models.scripted import Ask, call, numbered, say

WAKEFUL = str(Path(sys.executable).with_name("wakeful"))
TOKEN = "test-token-0123456789abcdef"


def until(check, what="a condition", seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"waited for {what}"
        time.sleep(0.02)
    return value


_held_ports = []


def free_port():
    """A port that Linux gives to no one else, before a server takes it or while that is down.

    It stays bound but does not listen, so a server that sets SO_REUSEADDR can still have it.
    Only the newest 200 are held, to stay within the limit on open files.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held_ports.append(holder)
    if len(_held_ports) > 200:
        _held_ports.pop(0).close()
    return holder.getsockname()[1]


def script(*assignment_steps):
    """DELEGATE in a message starts an Assignment that takes these steps, the last one repeated."""

    def answer(ask):
        if ask.from_assignment:
            return assignment_steps[min(ask.step, len(assignment_steps) - 1)]
        if "DELEGATE" in ask.news:
            return call("create_assignment", title="job", instructions="Do the job.")
        return say("started" if ask.results else "noted")

    return answer


def _ask_in(body):
    system, entries = "", []
    for message in body["messages"]:
        text = message.get("content") or ""
        text = text if isinstance(text, str) else "".join(part.get("text", "") for part in text)
        match message["role"]:
            case "user":
                entries.append(Input(text))
            case "tool":
                entries.append(Result(message["tool_call_id"], text))
            case "assistant":
                calls = [Call(it["id"], **it["function"]) for it in message.get("tool_calls", [])]
                entries.append(Answer(text, tuple(calls)))
            case _:
                system = text
    tools = [it["function"] for it in body.get("tools", [])]
    schemas = tuple(ToolSchema(it["name"], it["description"], it["parameters"]) for it in tools)
    return Ask(ModelRequest(Prompt(system, schemas), tuple(entries)))


def _stream_of(answer, prompt_tokens):
    deltas = [{"content": word} for word in answer.text.replace(" ", " \0").split("\0") if word]
    for index, it in enumerate(answer.calls):
        function = {"name": it.name, "arguments": it.arguments}
        deltas.append({"tool_calls": [{"index": index, "id": it.id, "function": function}]})
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    chunks.append(
        {"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 9}}
    )
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionError("the Host died while it asked")
        ask = _ask_in(json.loads(raw))
        self.server.asks.append(ask)
        try:
            status, kind = 200, "text/event-stream"
            text = _stream_of(numbered(self.server.script(ask), ask), len(raw) // 4)
        except ModelError as error:
            status, kind = 503 if error.trouble == "passing" else 400, "application/json"
            text = json.dumps({"error": {"message": str(error)}})
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


class ModelServer(ThreadingHTTPServer):
    """`script(ask)` runs in a thread of its own; it may block, or raise ModelError."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.asks, self.faults = script(say("nothing to do")), [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            self.faults.append(sys.exception())


class Daemon:
    """A home with one bot, ada, until `configure` says otherwise."""

    def __init__(self, folder, model):
        self.home, self.log, self.model = folder / "home", folder / "host.log", model
        self.port, self.process = free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        self.env |= {"WAKEFUL_TOKEN": TOKEN, "WAKEFUL_HOME": str(self.home)}
        self.configure()

    def configure(self, settings=None, **bots):
        models = {"default": MODEL | {"base_url": self.model.url}}
        base = {"listen": f"127.0.0.1:{self.port}", "models": models}
        write_home(self.home, base | (settings or {}), **bots)

    def start(self, *options):
        with self.log.open("ab") as log:
            command = [WAKEFUL, "serve", *options]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        until(self._is_up, "the Host to start")
        return self

    def _is_up(self):
        assert self.process.poll() is None, f"the Host exited:\n{self.log.read_text()}"
        try:
            # A Host on a full disk is up, though not healthy.
            return self.request("GET", "/healthz")[0] in (200, 503)
        except (OSError, http.client.HTTPException):
            return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def restart(self):
        self.kill()
        self.start()

    def cli(self, *words, stdin=""):
        return subprocess.run(
            [WAKEFUL, *words],
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def request(self, method, path, body=None, headers=None):
        """Gives the status, the body (parsed, if it is JSON) and the headers."""
        sent = {"Authorization": f"Bearer {TOKEN}"} | (headers or {})
        encoded = json.dumps(body).encode() if isinstance(body, dict) else body
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, encoded, {k: v for k, v in sent.items() if v})
            response = connection.getresponse()
            raw = response.read()
        finally:
            connection.close()
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(raw) if is_json else raw, response.headers

    def get(self, path):
        status, answer, _ = self.request("GET", path)
        assert status == 200, (path, status, answer)
        return answer

    def post(self, path, key=None, /, **body):
        status, answer, _ = self.request("POST", path, body, {"Idempotency-Key": key})
        assert status == 200, (path, status, answer)
        return answer

    def refusal(self, path, key=None, /, **body):
        status, answer, _ = self.request("POST", path, body, {"Idempotency-Key": key})
        assert status >= 400, (path, status, answer)
        return status, answer["error"]["code"]

    def items(self, path, **match):
        found, after = [], ""
        while after is not None:
            page = self.get(f"{path}{'&' if '?' in path else '?'}limit=1000&after={after}")
            found, after = found + page["items"], page["next"]
        return [item for item in found if all(item[k] == v for k, v in match.items())]

    def send(self, text, bot="ada", key=None):
        return self.post(f"/v1/bots/{bot}/messages", key, text=text)

    def said(self, author="bot", bot="ada"):
        return [it["text"] for it in self.items(f"/v1/bots/{bot}/messages", author=author)]

    def turns_ended(self, count, bot="ada"):
        def ended():
            turns = [it for it in self.items(f"/v1/bots/{bot}/turns") if it["ended_at"]]
            return len(turns) >= count and turns

        return until(ended, f"{count} Turns")

    def approval(self):
        return until(lambda: self.items("/v1/approvals?state=pending"), "an approval")[0]
