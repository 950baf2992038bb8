import pytest

from wakeful.core.errors import Refusal
from wakeful.tools.mcp.arguments import fitted

SCHEMA = {
    "type": "object",
    "properties": {
        "files": {"type": "array", "items": {"type": "string"}},
        "rows": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/row"}}, {"type": "null"}]},
        "text": {"type": "string"},
        "either": {"type": ["string", "array"]},
        "anything": {},
        "loop": {"$ref": "#/properties/loop"},
    },
    "$defs": {"row": {"type": "object", "properties": {"n": {"type": "integer"}}}},
}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"files": '["a", "b"]'}, {"files": ["a", "b"]}),
        ({"rows": ['{"n": "3"}']}, {"rows": [{"n": 3}]}),
        ({"files": None, "rows": None, "text": 7}, {"rows": None, "text": "7"}),
    ],
)
def test_what_a_model_wrote_as_text_gets_the_schemas_type(given, sent):
    assert fitted(given, SCHEMA) == sent


@pytest.mark.parametrize("name", ["text", "either", "anything", "loop", "unknown"])
def test_text_stays_text_wherever_the_schema_may_mean_it(name):
    assert fitted({name: "[1]"}, SCHEMA) == {name: "[1]"}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"files": "a.txt"}, "`files` must be a JSON array"),
        ({"rows": [{"n": True}]}, r"`rows\[0\].n` must be a whole number"),
    ],
)
def test_a_value_of_the_wrong_type_is_named(given, words):
    with pytest.raises(Refusal, match=words):
        fitted(given, SCHEMA)
