"""Claude Code and Codex as a bot's coder, in the sandbox, with only a scripted model to reach."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shlex import quote

from support.projects import CHECK
from support.rig import MODEL
from support.servers.provider import messages_events, responses_events, saying
from support.system_programs import program

KEY = "sk-the-agents-own-key"
CODEX_CONFIG = """
model = "scripted"
model_provider = "scripted"
approval_policy = "untrusted"
sandbox_mode = "danger-full-access"
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
"""


def claude(url):
    env = {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return {
        "command": ["claude-agent-acp"],
        "env": env,
        "credentials": {"ANTHROPIC_API_KEY": "AGENT_KEY"},
        "mode": "default",
    }


def codex(url):
    return {
        "command": ["codex-acp"],
        "credentials": {"OPENAI_API_KEY": "AGENT_KEY"},
        "files": {".codex/config.toml": CODEX_CONFIG.format(url=url)},
    }


def next_move(history):
    """A command to run or words to end with. The first greeting is misspelt."""
    *_, last = re.finditer(r"Your Flow is in the state `([\w-]+)`", history)
    if last[1] == "hand-off":
        commit = re.findall(r"verdict on (\w+)", history)[-1]
        return None, f"HANDED OFF {commit}\nOUTCOME: completed"
    word = "world" if last[1] == "fix" else "wrold"
    line = f"echo hello, {word}"
    if "Say it louder" in history:
        word, line = "loudly", "echo 'hello, world!'"
    if f"WROTE {word}" in history:
        return None, "Greet the world\nOUTCOME: submit"
    return f"echo {quote(line)} > greet.sh && {CHECK} && printf 'WROTE %s' {word}", None


def events_for(path, body):
    api = "messages" if "messages" in path else "responses"
    history = json.dumps(body.get("messages") or body["input"])
    if not body.get("tools"):
        return saying(api, "A title")
    command, words = next_move(history)
    id = f"call_{len(history)}"
    if api == "messages":
        block = {"type": "tool_use", "id": id, "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
        if words:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": words}
        usage = {"input_tokens": len(history) // 4, "output_tokens": 0}
        stop = "end_turn" if words else "tool_use"
        events = messages_events([block, delta], stop=stop, usage=usage, output_tokens=50)
        events[0]["message"] |= {"id": f"msg_{id}", "role": "assistant", "model": body["model"]}
        return events
    arguments = json.dumps({"cmd": command})
    item = {"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments}
    start = []
    if words:
        item = {"type": "message", "id": id, "role": "assistant", "content": []}
        start.append({"type": "response.output_item.added", "item": item})
        start.append({"type": "response.output_text.delta", "delta": words})
        item = item | {"content": [{"type": "output_text", "text": words}]}
    sent = len(history) // 4
    usage = {"input_tokens": sent, "output_tokens": 50, "total_tokens": sent + 50}
    return start + responses_events(item, id=id, usage=usage)


class AgentsModel(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((str(self.headers), json.dumps(body)))
        events = events_for(self.path, body)
        text = "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


@contextmanager
def real_coder(daemon, settings_for):
    """Gives the Host's settings, the profile's, and the requests that the agent's model gets."""
    program("bwrap")
    with ThreadingHTTPServer(("127.0.0.2", 0), AgentsModel) as server:
        address, server.seen = f"127.0.0.2:{server.server_port}", []
        agent = settings_for(f"http://{address}") | {"hosts": [address]}
        bins = [Path(program(name)).parent for name in ("node", agent["command"][0])]
        sandbox = {"path": list(map(str, bins)), "read_only": [str(it.parent) for it in bins]}
        models = {
            "default": MODEL | {"base_url": daemon.model.url},
            "agent": {"provider": "acp", "model": "scripted", "agent": agent},
        }
        daemon.env["AGENT_KEY"] = KEY
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield (
                {"models": models},
                {"models": {"coder": "agent"}, "sandbox": sandbox},
                server.seen,
            )
        finally:
            server.shutdown()
