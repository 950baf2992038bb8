import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import pytest

from wakeful.cli.command_table import COMMANDS
from wakeful.cli.main import find, run
from wakeful.gateway import app  # noqa: F401  (registers the routes)
from wakeful.gateway.api.route_table import ROUTES

COMMAND_OF = {
    "GET /bots": "bots",
    "GET /bots/{bot}": "bots",
    "POST /bots/{bot}/messages": "send",
    "GET /bots/{bot}/messages": "messages",
    "POST /bots/{bot}/events": "event",
    "GET /bots/{bot}/inbox": "inbox",
    "POST /bots/{bot}/inbox/retry": "retry",
    "POST /bots/{bot}/inbox/dismiss": "dismiss",
    "POST /bots/{bot}/inbox/dismiss-pending": "dismiss",
    "GET /bots/{bot}/turns": "turns",
    "GET /bots/{bot}/assignments": "assignments",
    "GET /bots/{bot}/transcript": "transcript",
    "GET /bots/{bot}/conversations": "conversation list",
    "POST /bots/{bot}/conversations/reset": "conversation reset",
    "POST /bots/{bot}/conversations/forget": "forget",
    "POST /bots/{bot}/pause": "pause",
    "POST /bots/{bot}/resume": "resume",
    "POST /pause": "pause",
    "POST /resume": "resume",
    "POST /handover": "handover",
    "POST /reload": "reload",
    "GET /sources/{id}": "show",
    "POST /sources/{id}/retry": "retry",
    "POST /sources/{id}/dismiss": "dismiss",
    "POST /sources/{id}/forget": "forget",
    "GET /files/{id}": "show",
    "GET /turns/{id}": "show",
    "POST /turns/{id}/stop": "stop",
    "GET /assignments/{id}": "show",
    "GET /assignments/{id}/transcript": "transcript",
    "POST /assignments/{id}/stop": "stop",
    "POST /assignments/{id}/resume": "resume",
    "GET /approvals": "approvals",
    "GET /approvals/{id}": "show",
    "POST /approvals/{id}": "allow",
    "GET /grants": "grants",
    "GET /grants/{id}": "show",
    "POST /grants/{id}/revoke": "revoke",
    "GET /alerts": "alerts",
    "GET /alerts/{id}": "show",
    "GET /status": "status",
    "POST /login": "login",
    "GET /me": "whoami",
    "GET /people": "person list",
    "GET /people/{name}": "person list",
    "POST /people": "person add",
    "POST /people/{name}": "person change",
    "POST /people/{name}/remove": "person remove",
    "POST /people/{name}/login": "login",
    "GET /tokens": "token list",
    "GET /tokens/{id}": "token list",
    "POST /tokens": "token create",
    "POST /tokens/{id}/revoke": "token revoke",
    "GET /schedules": "schedule list",
    "GET /schedules/{id}": "show",
    "POST /schedules/{id}/cancel": "schedule cancel",
    "GET /watches": "watches list",
    "GET /watches/{id}": "show",
    "POST /watches/{id}/cancel": "watches cancel",
    "GET /outbox": "outbox list",
    "GET /outbox/{id}": "show",
    "POST /outbox/{id}/retry": "outbox retry",
    "POST /outbox/{id}/dismiss": "outbox dismiss",
    "POST /turns/{id}/retry": "retry",
    "POST /turns/{id}/try-now": "retry",
    "POST /turns/{id}/dismiss": "dismiss",
    "GET /bots/{bot}/notes": "notes",
    "POST /bots/{bot}/notes": "notes",
    "GET /files/{id}/label": "chat",
    "POST /journal/compact": "journal compact",
    "GET /disk": "status",
    "GET /refusals": "outbox refused",
    "GET /why/{id}": "journal why",
    "GET /usage": "usage",
    "GET /bots/{bot}/policy/test": "policy test",
    "GET /sources/{id}/policy": "policy test",
    "GET /assignments/{id}/flow": "flow show",
    "GET /tickets": "ticket list",
    "POST /tickets": "ticket create",
    "GET /tickets/{id}": "ticket show",
    "GET /tickets/{id}/assignments": "ticket show",
    "GET /tickets/{id}/comments": "ticket show",
    "GET /tickets/{id}/delegations": "ticket show",
    "GET /tickets/{id}/history": "ticket show",
    "GET /tickets/{id}/merge-requests": "ticket show",
    "POST /tickets/{id}/edit": "ticket edit",
    "POST /tickets/{id}/comments": "ticket comment",
    "POST /tickets/{id}/close": "ticket close",
    "POST /tickets/{id}/reopen": "ticket reopen",
    "POST /tickets/{id}/condition": "ticket condition",
    "POST /tickets/{id}/tags": "ticket tag",
    "POST /tickets/{id}/relations": "ticket relate",
    "POST /tickets/{id}/delegations": "ticket delegate",
    "GET /delegations/{id}": "show",
    "POST /delegations/{id}/answer": "ticket answer",
    "POST /delegations/{id}/release": "ticket release",
    "POST /delegations/{id}/start": "ticket start",
    "POST /delegations/{id}/update": "ticket update",
    "GET /merge-requests": "ticket merges",
    "GET /merge-requests/{id}": "ticket diff",
    "GET /merge-requests/{id}/diff": "ticket diff",
    "POST /merge-requests/{id}/start": "ticket start",
    "POST /merge-requests/{id}/merge": "ticket merge",
    "POST /merge-requests/{id}/abandon": "ticket abandon",
    "GET /tags": "tag list",
    "GET /tags/{id}": "tag list",
    "POST /tags": "tag create",
    "POST /tags/{id}/rename": "tag rename",
    "POST /tags/{id}/delete": "tag delete",
}


def status_of(*words):
    with pytest.raises(SystemExit) as ended:
        run(list(words))
    return ended.value.code


def test_every_route_has_a_command():
    routes = {f"{route.method} {route.path.removeprefix('/v1')}" for route in ROUTES}
    assert routes == set(COMMAND_OF)


@pytest.mark.parametrize("command", sorted(set(COMMAND_OF.values())))
def test_each_of_those_commands_exists(command, capsys):
    assert status_of(*command.split(), "--help") == 0
    assert capsys.readouterr().out.startswith(f"usage: wakeful {command} [-h]")


def arguments_of_every_command():
    for name in COMMANDS:
        found = find(name)
        for verb, command in found.items() if isinstance(found, dict) else [("", found)]:
            parser = ArgumentParser()
            yield from ((f"{name} {verb}".strip(), add(parser)) for add in command.arguments)


def test_every_argument_is_explained():
    silent = [(c, it.dest) for c, it in arguments_of_every_command() if not (it.help or it.choices)]
    assert silent == []


def test_a_bot_is_named_by_a_word_that_may_be_left_out():
    named = {c: it.nargs for c, it in arguments_of_every_command() if it.dest == "bot"}
    # `init` names a new bot, and the word after `forget` is a Source's id.
    assert {command for command, nargs in named.items() if nargs != "?"} == {"init", "forget"}


def test_the_manual_has_every_command():
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    assert [it for it in COMMANDS if f"`{it} " not in manual and f"`{it}`" not in manual] == []


@pytest.mark.parametrize(
    ("words", "nearest"), [("sned", "send"), ("--home x conversation rest", "reset")]
)
def test_a_mistyped_command_gets_the_nearest(words, nearest, capsys):
    assert status_of(*words.split()) == 2
    assert f"Did you mean `{nearest}`?" in capsys.readouterr().err


def test_a_client_command_imports_nothing_heavy():
    names = "send", "status", "inbox", "show", "allow", "forget", "watch", "chat"
    code = f"import sys, wakeful.cli.main as m; [*map(m.find, {names})]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    heavy = {"aiohttp", "asyncio", "lmdb", "msgspec", "prompt_toolkit", "rich", "yaml"}
    assert "wakeful.cli.commands.send" in loaded
    assert heavy.isdisjoint(loaded)
