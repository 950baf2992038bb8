"""The real commands: the example, the outbox, a plug-in, and `check`."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.chat_host import profile_on
from support.daemon import until
from support.rig import MODEL, write_home
from support.servers.slack import SlackServer
from support.servers.telegram import TOKEN, TelegramServer

from wakeful.cli.main import run
from wakeful.config.home import load_home
from wakeful.config.problems import Invalid
from wakeful.gateway.channels.registry import check_channels
from wakeful.models.scripted import call, say

ROOT = Path(__file__).parents[3]
telegram = pytest.mark.parametrize("server", [TelegramServer], indirect=True, ids=["telegram"])


@telegram
def test_the_example_from_a_refused_first_message_to_a_retried_reply(daemon, model, server):
    check_channels(load_home(ROOT / "examples/assistant"))
    profile = Path(shutil.copy(ROOT / "examples/assistant/bots/ada.yaml", daemon.home / "bots"))
    shipped = profile.read_text().replace("    owners", f"    base_url: {server.url}\n    owners")
    profile.write_text(shipped)
    daemon.env["TELEGRAM_TOKEN"] = TOKEN
    daemon.start()
    server.say(server.owner, "/start")
    until(lambda: daemon.items("/v1/refusals"))
    assert re.search(
        r"1001 +ada +channels.telegram.senders", daemon.cli("outbox", "refused").stdout
    )

    morning = re.sub(r"# (- name: morning|  \w+:)", r"\1", shipped).replace(":ID", ":1001")
    profile.write_text(morning.replace("owners: []", "owners: [1001]"))
    daemon.post("/v1/reload")
    assert len(daemon.items("/v1/schedules")) == 2
    reminder = call("set_schedule", text="Call the dentist.", at="friday 09:00")
    model.script = lambda ask: say("Set for Friday.") if ask.results else reminder
    server.mishaps = ["drop"]
    server.say(server.owner, "remind me on Friday at nine to call the dentist")
    (unknown,) = until(lambda: daemon.items("/v1/outbox?state=unknown&bot=ada"))
    assert daemon.items("/v1/schedules")[-1]["text"] == "Call the dentist."
    assert re.search(r"telegram:1001 +1/1 +unknown", daemon.cli("outbox", "list").stdout)
    assert daemon.cli("outbox", "retry", unknown["id"]).returncode == 0
    until(lambda: daemon.get(f"/v1/outbox/{unknown['id']}")["state"] == "sent")
    assert daemon.refusal(f"/v1/outbox/{unknown['id']}/dismiss") == (409, "conflict")
    assert daemon.refusal("/v1/outbox/out_1/retry") == (404, "not_found")
    assert daemon.stop() == 0
    log = daemon.log.read_text()
    assert TOKEN not in log and "Warning" not in log


def test_the_documented_plug_in_adds_a_channel(daemon, tmp_path):
    info = tmp_path / "site/spool-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: spool\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[wakeful.channels]\nspool = spool:Spool\nbad = no:No\n")
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/channels.md").read_text(), re.DOTALL)[1]
    (info.parent / "spool.py").write_text(code)
    (tmp_path / "ann.1.txt").write_text("hello")
    spool = {"owners": ["ann"], "options": {"folder": str(tmp_path)}}
    daemon.configure(ada={"channels": {"spool": spool, "bad": {}}})
    daemon.env["PYTHONPATH"] = str(info.parent)
    daemon.start()
    # The owner also gets the Alert about the other channel, which may come first.
    until(lambda: "noted" in [it.read_text() for it in tmp_path.glob("ann.*.reply")])
    until(lambda: "the adapter for `bad` cannot be loaded" in daemon.log.read_text())


def test_the_host_imports_no_chat_library_by_itself():
    code = "import sys, wakeful.cli.commands.serve;"
    code += "print({'telegram', 'slack_sdk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("channels", "cause"),
    [
        ({"telegramm": {"token_env": "T"}}, "did you mean `telegram`"),
        ({"telegram": {"owners": [1]}}, "`token_env` is missing"),
        ({"telegram": {"token_env": "T", "owners": ["@ann"]}}, "a user's number"),
        ({"telegram": {"token_env": "T", "chats": [5]}}, "a group's number"),
        ({"slack": {"token_env": "T"}}, "`app_token_env` is missing"),
        ({it: {"type": "telegram", "token_env": "T"} for it in "ab"}, "has this token too"),
        ({"telegram": {"token_env": TOKEN}}, "not the secret itself"),
    ],
)
def test_a_channel_that_cannot_work_is_refused_with_its_line(tmp_path, channels, cause):
    with pytest.raises(Invalid) as raised:
        check_channels(load_home(write_home(tmp_path, ada={"channels": channels})))
    said = str(raised.value)
    assert "ada.yaml:1" in said and cause in said and TOKEN not in said


def check(capsys, home, *words):
    return run(["check", "--home", str(home), *words]), capsys.readouterr().out


def test_check_names_what_would_be_left_out_and_refuses_a_misspelt_tool(tmp_path, capsys):
    hooks = {"repo": {"verify": "github", "secret_env": "UNSET_HOOK"}}
    write_home(tmp_path, ada={"hooks": hooks, "channels": {"telegram": {"token_env": "UNSET_BOT"}}})
    (tmp_path / "skills/odd").mkdir(parents=True)
    (tmp_path / "skills/odd/SKILL.md").write_text("no front matter")
    code, said = check(capsys, tmp_path)
    assert code == 0 and said.count("UNSET_HOOK is not set") == 1
    assert "add the line `UNSET_BOT=...` to data/environment" in said
    assert "no `owners`" in said and "SKILL.md" in said
    write_home(tmp_path, ada={"tools": {"shel": "deny"}})
    code, said = check(capsys, tmp_path, "--json")
    assert code == 1 and "there is no tool 'shel'" in said


def test_check_names_the_unset_variable_of_a_ping(tmp_path, capsys, monkeypatch):
    write_home(tmp_path, {"ping": {"url_env": "PING_URL"}}, ada={})
    monkeypatch.delenv("PING_URL", raising=False)
    assert "No ping will be sent: PING_URL is not set" in check(capsys, tmp_path)[1]
    monkeypatch.setenv("PING_URL", "http://127.0.0.1:9/secret")
    code, said = check(capsys, tmp_path)
    assert code == 0 and "No ping" not in said and "secret" not in said


def tried(capsys, home, *words):
    code, said = check(capsys, home, "--live", "--json", *words)
    return code, {it["name"]: it["trouble"] for it in json.loads(said)["live"]}


def test_check_live_says_what_to_fix_in_a_channel(tmp_path, capsys, model, server, monkeypatch):
    model.script = lambda ask: call("ping")
    models = {"default": MODEL | {"base_url": model.url}}
    write_home(tmp_path, {"models": models}, ada=profile_on(server))
    code, said = check(capsys, tmp_path, "--live")
    name = f"channel {server.name} of ada"
    assert code == 0 and f"{name}: works" in said and "model default: works" in said, said
    assert "getUpdates" not in server.calls and server.posted == []
    server.webhook, server.scopes = "https://elsewhere.example", "chat:write"
    advice = "files:read" if isinstance(server, SlackServer) else "deleteWebhook"
    assert advice in tried(capsys, tmp_path)[1][name]
    for token, advice in ("1:wrong-token", "copy"), ('"1:wrong-token"', "quotes"), ("", "not set"):
        monkeypatch.setenv("CHAT_TOKEN", token)
        code, troubles = tried(capsys, tmp_path)
        assert code == 1 and advice in troubles[name] and "wrong-token" not in troubles[name]


@telegram
def test_in_check_live_one_that_is_down_or_hangs_stops_no_other(tmp_path, capsys, model, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hangs = MODEL | {"base_url": f"http://127.0.0.1:{silent.getsockname()[1]}/v1"}
        models = {"default": MODEL | {"base_url": model.url}, "down": MODEL, "hangs": hangs}
        mcp = {"gone": {"command": ["no-such-program"]}}
        write_home(tmp_path, {"models": models}, ada=profile_on(server) | {"mcp": mcp})
        code, troubles = tried(capsys, tmp_path, "--timeout", "8")
    assert code == 1 and troubles["channel telegram of ada"] is None
    assert "did not call a tool" in troubles["model default"]
    assert "127.0.0.1:9" in troubles["model down"]
    assert "no answer in 8 seconds" in troubles["model hangs"]
    assert "no-such-program" in troubles["MCP server gone of ada"]
