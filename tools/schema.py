"""A tool's JSON schema, from the type of its arguments."""

from functools import cache
from typing import Any

from msgspec import Struct, json, structs

from ..core.prompt import ToolSchema
from ..core.tool import Tool
from ..core.turns.tool_arguments import NOT_BLANK

# These tell a model nothing, and it would read them at every call. The arguments' type still
# checks them.
_OBVIOUS: tuple[tuple[str, object], ...] = (
    ("default", ""),
    ("default", 0),
    ("default", []),
    ("default", ()),
    ("minimum", 0),
    ("minLength", 1),
    ("pattern", NOT_BLANK),
    ("required", []),
    ("additionalProperties", False),
)
# So do upper bounds that no ordinary call comes near.
_FAR = {"maxLength": 4096, "maximum": 1 << 24}


def schema_of(tool: Tool, without: tuple[object, ...] = ()) -> ToolSchema:
    """`without` has the types of the optional arguments that are not offered."""
    arguments: Any = tool.arguments
    return ToolSchema(tool.name, tool.description, tool.schema or _of_type(arguments, without))


def _is_obvious(key: str, value: object) -> bool:
    is_far = key in _FAR and isinstance(value, int) and value >= _FAR[key]
    return is_far or (key, value) in _OBVIOUS


@cache
def _of_type(arguments: Any, without: tuple[object, ...]) -> dict[str, Any]:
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
        plain = {key: value for key, value in plain.items() if not _is_obvious(key, value)}
        values = plain.get("enum")
        is_words = isinstance(values, list) and all(isinstance(value, str) for value in values)
        return {"type": "string"} | plain if is_words else plain

    schema: dict[str, Any] = inline(root, ())
    is_struct = isinstance(arguments, type) and issubclass(arguments, Struct)
    for field in structs.fields(arguments) if is_struct else ():
        if field.type in without:
            del schema["properties"][field.encode_name]
    return schema
