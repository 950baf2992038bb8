import asyncio
import json
import subprocess
import sys

import pytest
from support.home_files import write_home
from support.servers.provider import Server, calling, chat_events, refusing

from wakeful.cli.main import run


@pytest.mark.parametrize(
    ("entry", "is_missing"),
    [
        ("program: sh", False),
        ("program: absent", True),
        ("program: absent, sandbox: none", True),
        ("program: own, sandbox: none", False),
        ("program: own", True),
        ("program: BIN/own", True),
        ("program: own, sandbox: {path: [BIN]}", False),
        ("program: BIN/own, sandbox: {read_only: [BIN]}", False),
        ("program: linked, sandbox: {path: [BIN]}", True),
        ("program: ./local", False),
        ("program: local", True),
    ],
)
def test_check_warns_of_a_program_that_its_shell_cannot_find(
    tmp_path, monkeypatch, capsys, entry, is_missing
):
    for name in ("bin/own", "work/local"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch(0o755)
    (tmp_path / "hidden").touch(0o755)
    (tmp_path / "bin/linked").symlink_to("../hidden")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    entry = entry.replace("BIN", str(tmp_path / "bin"))
    profile = f"workspace: {tmp_path}/work\nsandbox: none\nshells:\n  mine: {{{entry}}}\n"
    home = write_home(tmp_path / "home", {"bots/ada.yaml": profile})
    assert run(["check", "--home", str(home)]) == 0
    assert ("ada.yaml:4: shells.mine.program: the program" in capsys.readouterr().out) == is_missing


@pytest.mark.parametrize("is_there", [True, False])
def test_check_names_what_the_journal_and_an_outside_agent_lack(
    tmp_path, monkeypatch, capsys, is_there
):
    monkeypatch.setattr("wakeful.cli.commands.check.find_spec", lambda _: is_there)
    monkeypatch.setenv("JOURNAL_URL", "postgresql:///wakeful" if is_there else "")
    settings = """
journal: {postgres_env: JOURNAL_URL}
models:
  default: {provider: openai, model: m, base_url: "http://127.0.0.1:1/v1"}
  outside: {provider: acp, model: m, agent: {command: [sh]}}
"""
    home = write_home(tmp_path, {"wakeful.yaml": settings, "bots/ada.yaml": "sandbox: none"})
    assert run(["check", "--home", str(home)]) == 0
    said = capsys.readouterr().out
    for lack in ("wakeful[postgres]", "wakeful[agents]", "JOURNAL_URL is not set"):
        assert (lack in said) != is_there


PEER = """
import json, sys
tools = [
    {"name": "either", "inputSchema": {"type": "object", "anyOf": [{"required": ["a"]}]}},
    {"name": "odd", "description": "POISON", "inputSchema": {"type": "object"}},
]
for line in sys.stdin:
    asked = json.loads(line)
    hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "peer", "version": "1"}}
    hello["protocolVersion"] = "2025-06-18"
    result = {"initialize": hello, "tools/list": {"tools": tools}}.get(asked["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""


def tried_live(tmp_path, capsys, server, profile="{}"):
    async def check():
        async with server.model():
            model = {
                "provider": "openai",
                "model": "m",
                "base_url": f"http://127.0.0.1:{server.port}/v1",
            }
            files = {"wakeful.yaml": json.dumps({"models": {"default": model}})}
            home = write_home(tmp_path / "home", files | {"bots/ada.yaml": profile})
            return await asyncio.to_thread(run, ["check", "--live", "--json", "--home", str(home)])

    code = asyncio.run(check())
    return code, json.loads(capsys.readouterr().out)["live"][0]


def test_check_live_finds_the_quirks_that_a_bot_would_meet(tmp_path, capsys):
    def is_odd(body):
        return "max_tokens" in body or "SEALED" in str(body) or "POISON" in str(body)

    server, refuse = Server("chat"), refusing(is_odd)
    call = calling("chat", ("c", "ping", "{}"))
    server.rule = lambda body: refuse(body) if is_odd(body) else call
    server.pages["/props"] = {"default_generation_settings": {"n_ctx": 32768}}
    peer = {"command": [sys.executable, "-c", PEER]}
    profile = json.dumps({"sandbox": "none", "mcp": {"peer": peer}})
    code, tried = tried_live(tmp_path, capsys, server, profile)
    assert (code, tried["trouble"]) == (0, None)
    notes = "\n".join(tried["notes"])
    for found in ("32,768", "peer__either is mended", "peer__odd", "newer name", "their reasoning"):
        assert found in notes
    assert notes.count("mended") == 1
    assert any(b"create_assignment" in body for body in server.bodies)


def test_check_live_fails_a_window_that_a_bots_prompt_fills(tmp_path, capsys):
    server = Server("chat")
    server.rule = lambda body: calling("chat", ("c", "ping", "{}"))
    server.pages["/v1/models"] = {"data": [{"id": "m", "max_model_len": 512}]}
    code, tried = tried_live(tmp_path, capsys, server)
    assert (code, "window of 512" in tried["trouble"]) == (1, True)


def test_check_live_fails_a_model_that_cannot_finish_a_summary(tmp_path, capsys):
    server, call = Server("chat"), calling("chat", ("c", "ping", "{}"))
    server.rule = lambda body: call if "tools" in body else chat_events(finish="length")
    code, tried = tried_live(tmp_path, capsys, server)
    assert (code, "summary" in tried["trouble"]) == (1, True)


def test_check_does_not_import_the_http_server():
    script = "import sys, wakeful.cli.commands.check; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
