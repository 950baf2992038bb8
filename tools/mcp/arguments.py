"""Fits a model's arguments to the types in an MCP tool's schema. The server checks the rest."""

import json
from contextlib import suppress
from typing import Any

from ...core.errors import Refusal

_MAX_DEPTH = 8
_MAX_CHOICES = 200
_TYPES = {
    type(None): ("null",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number", "integer"),
    str: ("string",),
    list: ("array",),
    dict: ("object",),
}
_WORDS = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "array": "a JSON array",
    "object": "a JSON object",
}

Schema = dict[str, Any]


def fitted(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Decode what a model wrote as JSON text, and refuse a value that has the wrong type."""
    result: dict[str, Any] = _fit(arguments, schema, schema, "", _MAX_DEPTH)
    return result


def _choices(schema: object, root: Schema) -> list[Schema]:
    """The alternatives that a schema allows, or none if it does not say which types."""
    found: list[Schema] = []
    waiting = [schema]
    for _ in range(_MAX_CHOICES):
        if not waiting:
            return found
        if not isinstance(node := waiting.pop(), dict):
            break
        if isinstance(kind := node.get("type"), str | list):
            found += [node | {"type": it} for it in ([kind] if isinstance(kind, str) else kind)]
        elif isinstance(others := node.get("anyOf") or node.get("oneOf"), list):
            waiting += others
        elif str(node.get("$ref")).startswith("#/"):
            target: object = root
            for key in node["$ref"].split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            waiting.append(target)
        else:
            break
    return []


def _taking(value: object, choices: list[Schema]) -> list[Schema]:
    return [it for it in choices if it["type"] in _TYPES[type(value)]]


def _fit(value: Any, schema: object, root: Schema, path: str, depth: int) -> Any:
    choices = _choices(schema, root)
    if not (depth and choices) or any(str(it["type"]) not in (*_WORDS, "null") for it in choices):
        return value
    if not _taking(value, choices):
        with suppress(ValueError, RecursionError):
            if isinstance(value, str):
                value = json.loads(value)
            elif type(value) in (int, float):
                value = str(value)
    taking = _taking(value, choices)
    if not taking:
        wanted = " or ".join(dict.fromkeys(_WORDS.get(it["type"], "null") for it in choices))
        raise Refusal("invalid", f"the call was not sent: `{path}` must be {wanted}")
    if len(taking) > 1:
        return value
    if isinstance(value, list):
        items = None if "prefixItems" in taking[0] else taking[0].get("items")
        return [_fit(it, items, root, f"{path}[{n}]", depth - 1) for n, it in enumerate(value)]
    if isinstance(value, dict) and isinstance(known := taking[0].get("properties"), dict):
        return {
            name: _fit(it, known.get(name), root, f"{path}.{name}".lstrip("."), depth - 1)
            for name, it in value.items()
            if not (it is None and _refuses_null(known.get(name), root))
        }
    return value


def _refuses_null(schema: object, root: Schema) -> bool:
    """Models write null for an argument that they mean to leave out."""
    choices = _choices(schema, root)
    return bool(choices) and not _taking(None, choices)
