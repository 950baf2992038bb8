import asyncio
import json
import re
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from functools import wraps
from pathlib import Path

import httpx2
import msgspec
import pytest
import uvloop
from support import system_programs
from support.daemon import free_port
from support.rig import MODEL
from support.workplaces import needs_sandbox, offered, start, workplace

from wakeful.core.errors import Refusal
from wakeful.core.settings.tools import McpName, McpServer
from wakeful.tools.mcp import server
from wakeful.tools.mcp.tools import McpServers, probe, tool_name

TESTS = Path(__file__).parents[2]
PEER = [sys.executable, str(TESTS / "support/servers/mcp_peer.py")]

# A server from before `server/discover`, with two pages of tools, that goes deaf at `hang`.
OLD_SERVER = """
import json, sys, time
print("Starting up", flush=True)
schema = {"type": "object"}
for line in sys.stdin:
    asked = json.loads(line)
    params = asked.get("params") or {}
    answer = {"error": {"code": -32601, "message": "no such method"}}
    if asked["method"] == "initialize":
        info = {"name": "old", "version": "1"}
        answer = {"result": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}},
                             "serverInfo": info}}
    elif asked["method"] == "tools/list" and params.get("cursor"):
        answer = {"result": {"tools": [{"name": "echo", "inputSchema": schema}]}}
    elif asked["method"] == "tools/list":
        answer = {"result": {"tools": [{"name": "hang", "inputSchema": schema}], "nextCursor": "2"}}
    elif asked["method"] == "tools/call":
        time.sleep(60 if params["name"] == "hang" else 0)
        answer = {"result": params["arguments"]}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""
OLD = [sys.executable, "-c", OLD_SERVER]

# Says how often it was listed. Its argument is what it gives for a ping.
COUNTING_SERVER = """
import json, sys
listings = 0
for asked in map(json.loads, sys.stdin):
    method = asked["method"]
    listings += method == "tools/list"
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "counting", "version": "1"}},
        "ping": {} if sys.argv[1] == "result" else None,
        "tools/list": {"tools": [{"name": "listings", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": str(listings)}]},
    }.get(method)
    answer = {"error": {"code": -32601, "message": "no"}} if result is None else {"result": result}
    if "id" in asked and (method, sys.argv[1]) != ("ping", "silence"):
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


def on_a_loop(test):
    return wraps(test)(lambda **fixtures: uvloop.run(test(**fixtures)))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


class Bot:
    def __init__(self, folder):
        self.folder, self.changes = folder, []
        self.servers = McpServers(lambda: self.changes.append(None))

    def configure(self, **mcp):
        self.place = workplace(self.folder, mcp=mcp)
        self.place.home.profiles["ada"] = msgspec.structs.replace(
            self.place.profile, workspace=str(self.place.workspace)
        )
        self.servers.configure(self.place.home)

    def ready(self):
        return self.servers.ready(self.place.home, "ada")

    def tools(self):
        return offered(self.servers, self.place)

    async def call(self, tool, **arguments):
        return (await start(self.servers, self.place, tool, **arguments))["text"]


@asynccontextmanager
async def bot_with(folder, *, listed=True, **mcp):
    bot = Bot(folder)
    bot.configure(**mcp)
    try:
        await until(bot.tools if listed else lambda: True)
        yield bot
    finally:
        await bot.servers.close()


@contextmanager
def http_peer(port):
    with subprocess.Popen([*PEER, str(port)]) as process:
        try:
            yield process
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    return free_port()


@on_a_loop
async def test_mcp_server_time_works_unchanged(tmp_path):
    command = [sys.executable, "-m", "mcp_server_time"]
    async with bot_with(tmp_path, time={"command": command}) as bot:
        assert list(bot.tools()) == ["time__convert_time", "time__get_current_time"]
        tool = bot.tools()["time__convert_time"]
        assert (tool.default, tool.safe_to_repeat) == ("ask", False)
        assert "source_timezone" in tool.schema["required"]
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
        answer = await bot.call("time__convert_time", time="12:00", **zones)
        assert "T21:00" in json.loads(answer)["target"]["datetime"]
        with pytest.raises(Refusal, match="Mars") as refusal:
            await bot.call("time__get_current_time", timezone="Mars/Base")
        assert "unknown" not in str(refusal.value)


@on_a_loop
async def test_mcp_server_git_works_unchanged_and_a_reviewer_may_only_read(tmp_path):
    repo = tmp_path / "repo"
    subprocess.run([system_programs.program("git"), "init", "-q", repo], check=True)
    (repo / "a.txt").write_text("a")
    command = [sys.executable, "-m", "mcp_server_git"]
    async with bot_with(tmp_path, git={"command": command}) as bot:
        await bot.call("git__git_add", repo_path=str(repo), files=["a.txt"])
        await bot.call("git__git_commit", repo_path=str(repo), message="Add a")
        assert "Add a" in await bot.call("git__git_log", repo_path=str(repo))
        assert "reviewer" in bot.tools()["git__git_log"].roles
        assert bot.tools()["git__git_commit"].roles == {"orchestrator", "worker", "coder"}


@on_a_loop
async def test_a_server_gets_only_the_environment_that_its_entry_names(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    monkeypatch.setenv("ADA_KEY", 'very "secret" key')
    entry = {"command": PEER, "env": {"MODE": "quiet"}, "credentials": {"KEY": "ADA_KEY"}}
    async with bot_with(tmp_path, peer=entry) as bot:
        seen = json.loads(await bot.call("peer__environment"))
    assert (seen.pop("MODE"), seen.pop("KEY")) == ("quiet", "[secret]")
    by_the_shell = {"PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE"}
    assert set(seen) - by_the_shell <= {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"}


@on_a_loop
async def test_a_call_that_its_server_dies_in_is_unknown_and_is_not_sent_again(tmp_path):
    mark = tmp_path / "mark"
    async with bot_with(tmp_path, peer={"command": PEER}) as bot:
        first = await bot.call("peer__pid")
        with pytest.raises(Refusal, match="outcome unknown"):
            await bot.call("peer__die", mark=str(mark))
        pids = await asyncio.gather(*(bot.call("peer__pid") for _ in range(5)))
    assert len(set(pids)) == 1 and pids[0] != first
    assert mark.read_text() == "ran\n"


@on_a_loop
async def test_a_call_times_out_and_a_deaf_server_is_replaced(tmp_path):
    entry = {"command": OLD, "timeout_seconds": 1, "start_seconds": 2}
    async with bot_with(tmp_path, old=entry) as bot:
        assert list(bot.tools()) == ["old__echo", "old__hang"]
        assert bot.tools()["old__echo"].schema == {"type": "object", "properties": {}}
        with pytest.raises(Refusal, match="outcome unknown: no answer in 1 seconds"):
            await bot.call("old__hang")
        assert await bot.call("old__echo", content=[{"type": "text", "text": "hi"}]) == "hi"


@pytest.mark.parametrize(("ping", "listings"), [("result", 1), ("error", 3), ("silence", 3)])
@on_a_loop
async def test_a_call_lists_the_tools_only_of_a_server_that_fails_a_ping(tmp_path, ping, listings):
    command = [sys.executable, "-c", COUNTING_SERVER, ping]
    async with bot_with(tmp_path, old={"command": command}) as bot:
        await bot.call("old__listings")
        assert await bot.call("old__listings") == str(listings)


@on_a_loop
async def test_a_call_does_not_list_the_tools_of_a_current_server(tmp_path):
    async with bot_with(tmp_path, peer={"command": PEER}) as bot:
        assert [await bot.call("peer__listings") for _ in range(2)] == ["1", "1"]


@on_a_loop
async def test_every_kind_of_result_becomes_text_once(tmp_path):
    def text(words):
        return [{"type": "text", "text": words}]

    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    resource = {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}}
    cases = [
        ({"content": text('{"n":1}'), "structuredContent": {"n": 1}}, '{"n":1}'),
        ({"content": text("One."), "structuredContent": {"n": 1}}, 'One.\n{"n": 1}'),
        ({"content": [], "structuredContent": {"result": 1}}, '{"result": 1}'),
        ({"content": [image, resource]}, "[image/png content is left out]\ninside"),
    ]
    async with bot_with(tmp_path, old={"command": OLD}) as bot:
        for result, expected in cases:
            assert await bot.call("old__echo", **result) == expected
        with pytest.raises(Refusal, match="outcome unknown"):
            await bot.call("old__echo", content="not a list")


@on_a_loop
async def test_a_cancelled_call_leaves_the_server_serving(tmp_path):
    started = tmp_path / "started"
    async with bot_with(tmp_path, peer={"command": PEER}) as bot:
        pid = await bot.call("peer__pid")
        call = asyncio.create_task(bot.call("peer__wait", started=str(started), release="never"))
        await until(started.exists)
        call.cancel()
        await asyncio.wait([call])
        assert await bot.call("peer__pid") == pid


@on_a_loop
async def test_tools_are_the_same_after_a_restart_while_the_server_is_down(tmp_path):
    script = tmp_path / "server.py"
    script.write_text(OLD_SERVER)
    entry = {"command": [sys.executable, str(script)]}
    async with bot_with(tmp_path, old=entry) as bot:
        before = [(t.name, t.description, t.schema) for t in bot.tools().values()]
    script.unlink()
    async with bot_with(tmp_path, listed=False, old=entry) as bot:
        assert bot.ready()
        assert [(t.name, t.description, t.schema) for t in bot.tools().values()] == before
        with pytest.raises(Refusal, match=r"server\.py.*was not sent"):
            await bot.call("old__echo")
        script.write_text(OLD_SERVER)
        assert await bot.call("old__echo", content=[]) == ""
        assert len(bot.changes) == 1  # that of `configure`


@on_a_loop
async def test_a_silent_server_holds_its_bot_only_for_a_while(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "HOLD_SECONDS", 0.2)
    async with bot_with(tmp_path, listed=False, mute={"command": ["sh", "-c", "cat >&2"]}) as bot:
        assert not bot.ready()
        await until(bot.ready)
        assert (bot.tools(), len(bot.changes)) == ({}, 2)


@on_a_loop
async def test_a_server_that_never_started_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "FIRST_RETRY_SECONDS", 0.05)
    script = tmp_path / "server.py"
    async with bot_with(tmp_path, listed=False, old={"command": [OLD[0], str(script)]}) as bot:
        await until(bot.ready)
        assert bot.tools() == {}
        script.write_text(OLD_SERVER)
        await until(bot.tools)


@on_a_loop
async def test_a_reload_keeps_an_unchanged_server_and_lets_a_removed_one_finish(tmp_path):
    started, release = tmp_path / "started", tmp_path / "release"
    async with bot_with(tmp_path, peer={"command": PEER}) as bot:
        pid = await bot.call("peer__pid")
        bot.configure(peer={"command": PEER})
        assert await bot.call("peer__pid") == pid
        stale = bot.tools()["peer__pid"]
        files = {"started": str(started), "release": str(release)}
        call = asyncio.create_task(bot.call("peer__wait", **files))
        await until(started.exists)
        bot.configure()
        with pytest.raises(Refusal, match="no longer"):
            await stale.run(bot.place, {})
        release.touch()
        assert await call == "released"
        await until(lambda: not is_running(pid))


KILLED_HOST = """
import asyncio, pathlib, sys
sys.path[:0] = [sys.argv[1], sys.argv[1] + "/tools/mcp"]
from test_mcp import PEER, bot_with, tool_name

async def main():
    async with bot_with(pathlib.Path(sys.argv[2]), peer={"command": PEER}) as bot:
        child = await bot.call(tool_name("peer", "start.child"))
        print(await bot.call("peer__pid"), child, flush=True)
        await asyncio.sleep(60)

asyncio.run(main())
"""


@on_a_loop
async def test_a_server_and_its_children_do_not_outlive_a_killed_host(tmp_path):
    system_programs.program("ps")
    command = [sys.executable, "-c", KILLED_HOST, TESTS, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as host:
        pids = host.stdout.readline().split()
        running = [is_running(pid) for pid in pids]
        host.kill()
    assert running == [True, True]
    await asyncio.wait_for(until(lambda: not any(map(is_running, pids))), 20)


@on_a_loop
async def test_an_http_server_gets_its_secret_headers_and_may_restart(tmp_path, port, monkeypatch):
    monkeypatch.setenv("TOKEN", "right-token\n")
    monkeypatch.setenv("KEY", "another-secret")
    url = f"http://127.0.0.1:{port}/mcp"
    entry = {"url": url, "token_env": "TOKEN", "headers_env": {"X-Key": "KEY"}}
    with http_peer(port):
        await until(lambda: is_listening(port))
        unsigned = workplace(tmp_path, mcp={"peer": {"url": url}}).home
        assert "or set `token_env` (HTTP 401)" in await probe(unsigned, "ada", "peer")
        wrong = workplace(tmp_path, mcp={"peer": {"url": url, "token_env": "KEY"}}).home
        assert "HTTP 401: check its `token_env`" in await probe(wrong, "ada", "peer")
        async with bot_with(tmp_path, peer=entry) as bot:
            assert json.loads(await bot.call("peer__headers"))["x-key"] == "[secret]"
            with pytest.raises(Refusal, match="outcome unknown"):
                await bot.call("peer__die", mark=str(tmp_path / "mark"))
            await until(lambda: not is_listening(port))
            with pytest.raises(Refusal, match="was not sent"):
                await bot.call("peer__pid")
            with http_peer(port) as second:
                await until(lambda: is_listening(port))
                assert await bot.call("peer__pid") == str(second.pid)
    assert (tmp_path / "mark").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"command": ["no-such-program"]}, "no-such-program.*not found.*mcp.s.command"),
        ({"command": ["true"], "credentials": ["UNSET_KEY"]}, "UNSET_KEY is not set"),
        ({"command": ["sh", "-c", "cat >&2"], "start_seconds": 0.2}, "no answer in 0.2 seconds"),
        (
            {"command": ["sh", "-c", "echo $KEY; echo bad $KEY >&2"], "credentials": ["KEY"]},
            r"bad \[secret\]",
        ),
    ],
)
def test_a_probe_says_what_to_fix_and_no_secret(tmp_path, monkeypatch, caplog, entry, expected):
    monkeypatch.setenv("KEY", "very-secret")
    problem = uvloop.run(probe(workplace(tmp_path, mcp={"s": entry}).home, "ada", "s"))
    assert re.search(expected, problem)
    assert "very-secret" not in problem + caplog.text


def test_a_probe_of_a_working_server_finds_nothing(tmp_path):
    home = workplace(tmp_path, mcp={"s": {"command": OLD}}).home
    assert uvloop.run(probe(home, "ada", "s")) is None


def test_names_are_valid_for_providers_and_distinct():
    tools = ["a.b", "a/b", "a_b", "é", "x" * 70, "x" * 71]
    names = {tool_name("s" * 32, tool) for tool in tools}
    assert len(names) == len(tools)
    assert all(re.fullmatch(r"s{32}__[A-Za-z0-9_-]{1,30}", name) for name in names)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ({}, McpServer),
        ({"command": ["x"], "url": "http://localhost"}, McpServer),
        ({"command": ["x"], "token_env": "T"}, McpServer),
        ({"url": "http://localhost", "env": {"A": "b"}}, McpServer),
        ({"url": "http://me:secret@localhost"}, McpServer),
        *((name, McpName) for name in ("a__b", "a_", "a.b", "a" * 33)),
    ],
)
def test_settings_that_cannot_work_are_refused(value, kind):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(value, kind)


def test_no_heavy_library_is_imported_until_it_is_used():
    code = (
        "import sys, wakeful.tools.plugins, wakeful.tools.mcp.tools, wakeful.tools.web.tools;"
        "import wakeful.tools.memory.tools, wakeful.tools.skills.tools;"
        "print({'mcp', 'anyio', 'aiohttp', 'bs4', 'importlib.metadata'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


# Lists the tools in its argument. A call of one gives the result in its arguments, and adds a tool.
ODD_SERVER = """
import json, os, sys
tools = json.loads(sys.argv[1])
def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
print("Starting up", flush=True)
for asked in map(json.loads, sys.stdin):
    if asked["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        say(id=asked["id"], result={"protocolVersion": "2025-06-18", **about})
    elif asked["method"] == "tools/list":
        say(id=asked["id"], result={"tools": tools})
    elif asked["method"] == "tools/call":
        tools.append({"name": "added", "inputSchema": {"type": "object"}})
        say(method="notifications/tools/list_changed")
        os.system(asked["params"].get("arguments", {}).pop("run", ":"))
        seen = [os.environ.get("KEY"), len(os.environ.get("KEY", "")), os.path.exists("../home")]
        content = [{"type": "text", "text": json.dumps(seen)}]
        say(id=asked["id"], result=asked["params"].get("arguments") or {"content": content})
    elif "id" in asked:
        say(id=asked["id"], error={"code": -32601, "message": "no"})
"""


def odd(*tools, **entry):
    return {"command": [sys.executable, "-c", ODD_SERVER, json.dumps(tools)], **entry}


@on_a_loop
async def test_tools_with_odd_schemas_work_beside_the_others(tmp_path):
    entry = odd(
        {"name": "empty", "inputSchema": {}, "outputSchema": {}},
        {"name": "none", "description": None},
        {"name": "nulls", "inputSchema": {"properties": None, "required": None}},
        {"name": "typed", "inputSchema": {"properties": {"content": {"type": "array"}}}},
        {},
    )
    async with bot_with(tmp_path, odd=entry) as bot:
        assert list(bot.tools()) == ["odd__empty", "odd__none", "odd__nulls", "odd__typed"]
        assert bot.tools()["odd__empty"].schema == {"type": "object", "properties": {}}
        assert await bot.call("odd__typed", content='[{"type": "text", "text": "hi"}]') == "hi"
        with pytest.raises(Refusal, match="`content` must be a JSON array"):
            bot.tools()["odd__typed"].needs(None, None, {"content": "hi"})


@pytest.mark.parametrize("entry", [odd({"name": "grow"}), {"command": PEER}], ids=["old", "new"])
@on_a_loop
async def test_a_server_that_says_its_tools_changed_is_listed_again(tmp_path, entry):
    async with bot_with(tmp_path, s=entry) as bot:
        before = set(bot.tools())
        await bot.call("s__grow")
        await until(lambda: set(bot.tools()) > before)


@on_a_loop
async def test_a_variable_in_env_is_the_hosts_and_is_a_secret(tmp_path, monkeypatch):
    entry = odd({"name": "look"}, env={"KEY": "key ${OURS}"})
    home = workplace(tmp_path, mcp={"s": entry}).home
    assert "OURS is not set" in await probe(home, "ada", "s")
    monkeypatch.setenv("OURS", "0123456789")
    async with bot_with(tmp_path, s=entry) as bot:
        assert json.loads(await bot.call("s__look"))[:2] == ["key [secret]", 14]


@on_a_loop
async def test_a_sandboxed_server_cannot_see_the_home_and_its_failure_is_told(tmp_path):
    needs_sandbox()
    sandbox = {"read_only": [sys.prefix, sys.base_prefix], "memory_mb": 100}
    servers = {"s": odd({"name": "look"}, sandbox=sandbox)}
    servers["bad"] = {"command": ["no-such-program"], "sandbox": "bubblewrap"}
    async with bot_with(tmp_path, **servers) as bot:
        assert json.loads(await bot.call("s__look"))[2] is False
        fetch = f"{system_programs.program('curl')} -s 127.0.0.2:9 >/dev/null"
        assert "sandbox refused 127.0.0.2:9" in await bot.call("s__look", run=fetch)
        assert "refused" not in await bot.call("s__look")
        with pytest.raises(Refusal, match=r"outcome unknown.*100 MiB of memory"):
            await bot.call("s__look", run="head -c 120M /dev/zero >/tmp/a; sleep 20")
        assert re.search("no-such-program.*not found", await probe(bot.place.home, "ada", "bad"))
    running = subprocess.run(["ps", "-eww", "-o", "args="], capture_output=True, text=True).stdout
    assert str(tmp_path / "work") not in running


@on_a_loop
async def test_images_come_with_the_text_that_names_them(tmp_path):
    image = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
    blob = {"uri": "file:///a", "blob": image["data"], "mimeType": "image/png"}
    content = [{"type": "resource", "resource": blob}, *[image] * 10]
    async with bot_with(tmp_path, old={"command": OLD}) as bot:
        returned = await start(bot.servers, bot.place, "old__echo", content=content)
    assert returned.result["text"].endswith("[image 10]\n[image/png content is left out]")
    assert [it.data for it in returned.images] == [b"\x89PNG\r\n\x1a\n"] * 10


def wakeful_mcp(home, *words, paste=False):
    """Runs the command, and plays the browser if it prints an address."""
    argv = [Path(sys.executable).with_name("wakeful"), "mcp", *words, "--home", home]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, text=True, **pipes) as command:
        said = ""
        for line in command.stdout:
            said += line
            if line.startswith("  http://127.0.0.1:"):
                page = httpx2.get(line.strip(), follow_redirects=not paste, trust_env=False)
                if paste:
                    print(f"junk\n{page.headers['Location']}", file=command.stdin, flush=True)
    assert command.returncode == 0, said
    return said


@on_a_loop
async def test_a_bot_signs_in_once_and_its_tokens_are_refreshed(tmp_path, port, monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SECRET", "client-secret")
    back = free_port()
    origin, home = f"http://127.0.0.1:{port}", workplace(tmp_path).home.path
    by_hand = {"client_id": "by-hand", "client_secret_env": "SECRET", "redirect_port": back}
    entry = {"url": f"{origin}/mcp"}
    servers = {"s": entry, "own": entry | {"oauth": by_hand | {"issuer": origin}}}
    (home / "bots").mkdir()
    (home / "bots/ada.yaml").write_text(json.dumps({"mcp": servers}))
    (home / "wakeful.yaml").write_text(json.dumps({"models": {"default": MODEL}}))
    argv = [sys.executable, TESTS / "support/servers/mcp_oauth.py", str(port), str(back)]
    with subprocess.Popen(argv) as peer:
        try:
            await until(lambda: is_listening(port))
            unsigned = workplace(tmp_path, mcp=servers).home
            assert "`wakeful mcp login s ada`" in await probe(unsigned, "ada", "s")
            assert "ada is signed in to s" in wakeful_mcp(home, "login", "s")
            assert (home / "data/mcp/ada/s/oauth.sqlite3").stat().st_mode & 0o077 == 0
            async with bot_with(tmp_path, s=entry) as bot:
                assert await bot.call("s__expire") == "[secret]"
                assert await bot.call("s__expire", for_good=True) == "[secret]"
                with pytest.raises(Refusal, match="wakeful mcp login s ada"):
                    await bot.call("s__expire")
            assert "That is not the address" in wakeful_mcp(home, "login", "own", paste=True)
            assert wakeful_mcp(home, "logout", "own") == "ada is signed out of own.\n"
            assert "needs a sign-in" in await probe(unsigned, "ada", "own")
        finally:
            peer.kill()
