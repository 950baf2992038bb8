"""Tools' schemas that servers refuse."""

import json

import pytest
from support.servers.provider import APIS, Server

from wakeful.core.prompt import Input, Prompt, ToolSchema
from wakeful.models.schemas import mended, simplified

TEXT = {"type": "string"}
EITHER = {
    "anyOf": [
        {"properties": {"id": TEXT, "tags": {"type": "array"}}, "required": ["id", "tags"]},
        {"$ref": "#/$defs/Named"},
    ],
    "$defs": {"Named": {"properties": {"name": TEXT, "id": TEXT}, "required": ["name", "id"]}},
}


@pytest.mark.parametrize("api", APIS)
def test_a_choice_at_the_root_and_an_array_with_no_items_are_mended_at_once(api):
    server = Server(api)
    [tool] = server.sent(Input("go"), prompt=Prompt("", (ToolSchema("find", "", EITHER),)))["tools"]
    schema = tool.get("input_schema") or tool.get("function", tool)["parameters"]
    assert (schema["type"], schema["required"], "anyOf" in schema) == ("object", ["id"], False)
    assert schema["properties"] == {
        "id": TEXT,
        "tags": {"type": "array", "items": {}},
        "name": TEXT,
    }
    assert schema["description"] == "(Give id, tags; or name, id.)"


def test_a_sound_schema_is_not_changed():
    schema = {"type": "object", "properties": {"type": {"anyOf": [TEXT, {"type": "null"}]}}}
    assert json.dumps(mended(schema)) == json.dumps(schema)


def test_a_simple_schema_keeps_its_meaning_in_few_keywords():
    properties = {
        "size": {"type": ["integer", "null"], "minimum": 1},
        "kind": {"oneOf": [{"const": "a"}, {"const": "b"}]},
        "list": {"type": "array"},
    }
    assert simplified({"properties": properties, "required": ["size", "gone"]}) == {
        "type": "object",
        "properties": {
            "size": {"type": "integer", "description": "(minimum: 1)"},
            "kind": {"type": "string", "enum": ["a", "b"]},
            "list": {"type": "array", "items": TEXT},
        },
        "required": ["size"],
    }


def test_a_schema_that_refers_to_itself_stays_small():
    schema = {"properties": {name: {"$ref": "#"} for name in "abcdefgh"}}
    assert len(json.dumps(simplified(schema))) < 200_000
