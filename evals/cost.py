"""Counts the model calls and tokens that the jobs take at least, with a scripted model.

Each job runs through `wakeful serve` in the home that the same program's `init` writes, so two
versions can be compared.
"""

import json
import subprocess
import tempfile
import threading
from argparse import ArgumentParser
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

from . import steps
from .jobs import JOBS
from .trial import PROFILE, WAKEFUL, TaskTrial

COLUMNS = "calls", "input", "cached", "output"
JOB_SECONDS = 300


def chat_ml(body):
    """The whole request as one text, much as a server's chat template writes it."""
    system, *messages = body["messages"]
    tools = "\n".join(map(json.dumps, body["tools"]))
    turns = [("system", f"{system['content']}\n\n<tools>\n{tools}\n</tools>")]
    turns += [(it["role"], _content(it)) for it in messages]
    text = "".join(f"<|im_start|>{role}\n{content}<|im_end|>\n" for role, content in turns)
    return f"{text}<|im_start|>assistant\n"


def _content(message):
    calls = (it["function"] for it in message.get("tool_calls", ()))
    written = (f'{{"name": "{it["name"]}", "arguments": {it["arguments"]}}}' for it in calls)
    return (message.get("content") or "") + "".join(
        f"<tool_call>{it}</tool_call>" for it in written
    )


def _shared_length(one, other):
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


class CountingServer(HTTPServer):
    """A Chat Completions server whose cache keeps every request and answer of the run."""

    def __init__(self, encode):
        super().__init__(("127.0.0.1", 0), _CountingHandler)
        self.url, self.spent = f"http://127.0.0.1:{self.server_port}/v1", Counter()
        self._encode, self._cache = encode, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, body):
        text, tool, arguments = steps.next_step(body)
        message = {"role": "assistant", "content": text}
        if tool:
            function = {"name": tool, "arguments": json.dumps(arguments)}
            id = f"call_{len(self._cache)}"
            message["tool_calls"] = [{"index": 0, "id": id, "function": function}]
        asked, said = self._encode(chat_ml(body)), self._encode(f"{_content(message)}<|im_end|>")
        cached = max((_shared_length(asked, it) for it in self._cache), default=0)
        self._cache.append(asked + said)
        self.spent.update(calls=1, input=len(asked), cached=cached, output=len(said))
        return message


class _CountingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        choice = {"index": 0, "delta": self.server.answer(body), "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_):
        pass


def init_home(wakeful, home, url):
    """The jobs also need an event to wake the bot at once, and a command to wait for approval."""
    command = [wakeful, "init", "--home", home, "--base-url", url, "--model", "scripted"]
    subprocess.run(command, check=True, capture_output=True)
    settings_file, profile_file = home / "wakeful.yaml", home / "bots" / "ada.yaml"
    settings, profile = (yaml.safe_load(it.read_text()) for it in (settings_file, profile_file))
    profile.pop("allow_offline_commands", None)
    settings_file.write_text(json.dumps(settings | {"listen": "127.0.0.1:0"}))
    profile_file.write_text(json.dumps(profile | {"policy": PROFILE["policy"], "timezone": "UTC"}))


def cost_of(name, wakeful, server):
    """The job's own checks still hold, so a script that skips a needed step fails here."""
    with tempfile.TemporaryDirectory() as folder:
        init_home(wakeful, Path(folder), server.url)
        trial, server.spent = TaskTrial(Path(folder), JOB_SECONDS, wakeful), Counter()
        try:
            trial.start()
            JOBS[name](trial)
        finally:
            trial.kill()
    return server.spent


def encoder(tokenizer_file):
    if not tokenizer_file:
        return str.encode
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(tokenizer_file).compile()
    return lambda text: list(tokenizer.encode(text).ids)


def print_row(name, cells):
    print(f"{name:<10}", *(f"{it:>8}" for it in cells), flush=True)


def main():
    parser = ArgumentParser(prog="python -m evals.cost", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(steps.JOBS)}")
    parser.add_argument("--wakeful", default=WAKEFUL, help="another version's `wakeful` program")
    parser.add_argument("--tokenizer", metavar="FILE", help="a tokenizer.json (default: bytes)")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(steps.JOBS):
        parser.error(f"there is no script for {', '.join(sorted(unknown))}")
    server, total = CountingServer(encoder(arguments.tokenizer)), Counter()
    print_row("job", COLUMNS)
    for name in arguments.jobs or steps.JOBS:
        spent = cost_of(name, arguments.wakeful, server)
        print_row(name, (f"{spent[it]:,}" for it in COLUMNS))
        total += spent
    print_row("total", (f"{total[it]:,}" for it in COLUMNS))


if __name__ == "__main__":
    main()
