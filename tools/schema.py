"""A tool's JSON schema, from the type of its arguments."""

from functools import cache
from typing import Any

from msgspec import json

from ..core.prompt import ToolSchema
from ..core.tool import Tool
from ..core.turns.tool_arguments import NOT_BLANK

# These tell a model nothing, and it would read them at every call. The arguments' type still
# checks them.
_OBVIOUS = (
    ("default", ""),
    ("default", 0),
    ("minimum", 0),
    ("minLength", 1),
    ("pattern", NOT_BLANK),
)


def schema_of(tool: Tool) -> ToolSchema:
    arguments: Any = tool.arguments
    return ToolSchema(tool.name, tool.description, tool.schema or _of_type(arguments))


@cache
def _of_type(arguments: Any) -> dict[str, Any]:
    """Providers refuse a `$ref` at the root, and some refuse any, so each is written out."""
    (root,), parts = json.schema_components([arguments], ref_template="{name}")

    def inline(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [inline(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        if isinstance(name := node.get("$ref"), str):
            part = {"type": "object"} if name in inside else parts[name]
            rest = {
                key: value for key, value in (part | node).items() if key not in ("$ref", "title")
            }
            return inline(rest, (*inside, name))
        plain = {key: inline(value, inside) for key, value in node.items()}
        plain = {key: value for key, value in plain.items() if (key, value) not in _OBVIOUS}
        values = plain.get("enum")
        is_words = isinstance(values, list) and all(isinstance(value, str) for value in values)
        return {"type": "string"} | plain if is_words else plain

    schema: dict[str, Any] = inline(root, ())
    return schema
