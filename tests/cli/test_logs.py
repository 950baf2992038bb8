import json
import logging
import sys
from urllib.parse import quote

import pytest
from support.daemon import TOKEN, script, until
from support.hosting import eventually, in_loop
from support.rig import MODEL, write_home

from wakeful.cli.logs import Formatter, _LogHandler
from wakeful.config.home import load_home
from wakeful.core.errors import Damage
from wakeful.core.prompt import ModelError
from wakeful.embed import open_host
from wakeful.gateway import activity_log
from wakeful.models.scripted import call, say
from wakeful.store import recent

SECRETS = {"MODEL_KEY": "sk-model/key+1", "MCP_KEY": 'with "quotes"\nand a line', "SHORT": "zz9"}


def formatter_for(path, monkeypatch, log_format):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, f"{value}\n")
    models = {"default": MODEL | {"api_key_env": "MODEL_KEY"}}
    servers = {"far": {"url": "http://127.0.0.1:9", "token_env": "MCP_KEY"}}
    servers["near"] = {"command": ["true"], "credentials": ["SHORT"]}
    write_home(path, {"models": models, "log_format": log_format}, ada={"mcp": servers})
    return Formatter(load_home(path))


def record_of(error, name="wakeful.test", level=logging.ERROR):
    try:
        raise error
    except Exception:
        return logging.LogRecord(name, level, "", 0, "met %s", (error,), sys.exc_info())


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_secrets_are_blanked_in_messages_and_tracebacks(tmp_path, monkeypatch, log_format):
    formatter = formatter_for(tmp_path, monkeypatch, log_format)
    forms = [form(it) for it in SECRETS.values() for form in (str, repr, quote, json.dumps)]
    line = formatter.format(record_of(ValueError(" ".join([*forms, "http://me:pw1@host/"]))))
    assert "Traceback" in line
    assert line.count("[secret]") == 2 * (len(forms) + 1)
    assert not [part for part in ("sk-model", "quotes", "zz9", "pw1") if part in line]


def test_damage_is_told_without_a_traceback(tmp_path, monkeypatch):
    line = formatter_for(tmp_path, monkeypatch, "text").format(record_of(Damage("seq 3", "bad")))
    assert "damaged at seq 3" in line
    assert "Traceback" not in line


def test_no_text_passes_for_a_line_or_controls_the_terminal(tmp_path, monkeypatch):
    formatter = formatter_for(tmp_path, monkeypatch, "text")
    lines = formatter.format(record_of(ValueError("a\nforged \x1b[2J"))).splitlines()
    assert all(line.startswith("  ") and "\x1b" not in line for line in lines[1:])


def test_libraries_are_heard_only_from_warning_up():
    heard = [
        _LogHandler().filter(record_of(ValueError(), name, level))
        for name in ("httpx2", "telegram.Bot", "slack_sdk", "wakeful.host")
        for level in (logging.INFO, logging.WARNING)
    ]
    assert heard == [False, True] * 3 + [True, True]


def test_the_log_follows_turns_and_approvals_with_ids_and_no_text(daemon, model):
    usual = script(call("shell", command="echo PRIVATE"), say("PRIVATE"))

    def answer(ask):
        if "FAIL" in ask.news:
            raise ModelError("lasting", "PRIVATE")
        return usual(ask)

    model.script = answer
    daemon.configure({"log_format": "json"})
    source = daemon.start().send("DELEGATE PRIVATE")
    approval = daemon.approval()
    until(lambda: approval["id"] in daemon.log.read_text(), "the approval's line")
    daemon.post(f"/v1/approvals/{approval['id']}", decision="deny", reason="PRIVATE")
    daemon.turns_ended(2)
    daemon.send("FAIL")
    failed = daemon.turns_ended(3)[-1]
    assert daemon.stop() == 0

    text = daemon.log.read_text()
    assert "PRIVATE" not in text
    assert TOKEN not in text
    lines = [json.loads(line) for line in text.splitlines()]
    assert [it["message"] for it in lines if it.get("assignment")] == [
        *("turn started", "approval asked", "turn held"),
        *("approval denied", "turn continued", "turn succeeded"),
    ]
    assert next(it for it in lines if it["message"] == "turn started")["woke_by"] == source["id"]
    assert [it["turn"] for it in lines if it["level"] == "ERROR"] == [failed["id"]]

    daemon.start().stop()
    assert daemon.log.read_text().count("turn started") == 4


@pytest.mark.parametrize("most_characters", [recent.MAX_CHARACTERS, 0])
@in_loop
async def test_a_quiet_log_tells_a_failure_among_routine_turns_once(
    tmp_path, monkeypatch, caplog, most_characters
):
    def answer(ask):
        if "FAIL" in ask.news:
            raise ModelError("rejected", "no")
        return say("hi")

    def failures():
        return [it.fields["turn"] for it in caplog.records if it.message.startswith("turn ")]

    monkeypatch.setattr(recent, "MAX_CHARACTERS", most_characters)
    monkeypatch.setattr(activity_log, "GATHER_SECONDS", 0)
    caplog.set_level(logging.WARNING, activity_log.log.name)
    async with open_host(write_home(tmp_path), script=answer) as host:
        for text in ("hello", "FAIL", "hello"):
            await host.next_message("ada", (await host.send("ada", text)).id)
        await eventually(failures)
        (failed,) = [it.id for it in host.turns("ada") if it.state == "failed"]
    assert failures() == [failed]
