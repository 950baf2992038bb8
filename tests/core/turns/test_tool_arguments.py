"""What a model is told when it gets a call's arguments wrong."""

import json
import re

import pytest
from support.rig import write_home

from wakeful.config.home import load_home
from wakeful.core.errors import Refusal
from wakeful.core.prompt import Call
from wakeful.core.turns.tool_arguments import parse_arguments
from wakeful.tools.kits import Kits
from wakeful.tools.schema import schema_of

JARGON = re.compile(r"\$\.|\$\[|Expected `|regex|\\[dS]|Invalid enum|Object (missing|contains)")
ODD_VALUES = ("", " ", "x" * 9000, -1, 1.5, True, [], [[]], {"a": 1})


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    write_home(home, ada={"extends": "coder"})
    return {tool.name: tool for tool in Kits(load_home(home)).all_tools("ada")}


def error_of(tool, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    try:
        parse_arguments(Call("1", tool.name, written), tool)
    except Refusal as refusal:
        return str(refusal)
    return ""


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("shell", {"cmd": "ls"}, "`command` is missing, and must be text, not empty"),
        ("shell", {"cmd": "ls"}, "it does not take `cmd`, but only `command`"),
        ("shell", '{"command": "echo "hi""}', "one JSON object"),
        ("shell", '["ls"]', "one JSON object"),
        ("report_to_orchestrator", {"status": "done", "summary": "x"}, 'one of "blocked", "comp'),
        ("report_to_orchestrator", {"status": "done"}, "`summary` is missing"),
        ("set_schedule", {"text": " "}, "`text` must be text, not empty"),
        ("set_schedule", {"text": "x", "in_seconds": "2h"}, "a whole number, at least 0"),
    ],
)
def test_an_error_names_each_argument_and_what_it_must_be(tools, name, arguments, said):
    error = error_of(tools[name], arguments)
    assert said in error and "did not run" in error


def test_no_tools_error_speaks_in_a_validators_terms(tools):
    refused = 0
    for tool in tools.values():
        for name in schema_of(tool).parameters["properties"]:
            for value in ODD_VALUES:
                error = error_of(tool, {name: value})
                assert not JARGON.search(error) and len(error) < 1000, (tool.name, error)
                refused += bool(error)
    assert refused > 500
