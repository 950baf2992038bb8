"""Makes tools' schemas ones that a server can turn into a grammar.

llama.cpp compiles all of a request's schemas into one grammar, and refuses the request for one
unanchored pattern, one `\\d` or one length in the thousands. Such bounds are told to the model in
words instead. The tool still checks them.
"""

from typing import Any

from msgspec.structs import replace

from ..core.prompt import ToolSchema
from .wire import Json

BOUNDS = ("pattern", "maxLength", "maxItems")
# Their keys are names, such as that of an argument called `pattern`.
NAMED = ("properties", "patternProperties", "$defs", "definitions")
DATA = ("const", "default", "enum", "examples")


def with_bounds_in_words(tools: tuple[ToolSchema, ...]) -> tuple[ToolSchema, ...]:
    return tuple(replace(it, parameters=_worded(it.parameters)) for it in tools)


def _worded(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_worded(it) for it in schema]
    if not isinstance(schema, dict):
        return schema
    kept: Json = {}
    words = []
    for key, value in schema.items():
        if key in BOUNDS:
            words.append(f"{key}: {value}")
        elif key in NAMED and isinstance(value, dict):
            kept[key] = {name: _worded(it) for name, it in value.items()}
        else:
            kept[key] = value if key in DATA else _worded(value)
    if words:
        kept["description"] = f"{kept.get('description') or ''} ({', '.join(words)})".lstrip()
    return kept
