"""Makes tools' schemas ones that servers take. The tool still checks its arguments."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from msgspec.structs import replace

from ..core.prompt import ToolSchema
from .wire import Json, encode

BOUNDS = ("pattern", "maxLength", "maxItems")
# The keys under these keywords are names, such as that of an argument called `pattern`.
NAMED = ("properties", "patternProperties", "$defs", "definitions")
DATA = ("const", "default", "enum", "examples")
CHOICES = ("anyOf", "oneOf")
# OpenAI and Anthropic refuse these at the root.
NOT_AT_ROOT = (*CHOICES, "allOf", "not", "enum", "const", "$ref")
TYPES = ("string", "number", "integer", "boolean", "array", "object")
TOLD_IN_WORDS = (
    *BOUNDS,
    "minimum",
    "maximum",
    "minLength",
    "minItems",
    "format",
    "default",
    "const",
)
# References may form a cycle, or double at every level.
MAX_DEPTH = 8
MAX_PARTS = 1000


def mended(schema: Json) -> Json:
    """Give the schema an object at its root and `items` in each array, as most servers require."""
    root = _merged(schema, schema, count()) if any(key in schema for key in NOT_AT_ROOT) else schema
    root = {key: value for key, value in root.items() if key not in NOT_AT_ROOT}
    whole: Json = _each(root | {"type": "object", "properties": _properties(root)}, _with_items)
    return whole


def simplified(schema: Json) -> Json:
    """Reduce the schema to the keywords that every server knows, with no references or choices."""
    return _simple(mended(schema), schema, count(), MAX_DEPTH)


def with_bounds_in_words(tools: tuple[ToolSchema, ...]) -> tuple[ToolSchema, ...]:
    """llama.cpp compiles all of a request's schemas into one grammar, and refuses the request for
    one unanchored pattern, one `\\d` or one length in the thousands."""
    return tuple(replace(it, parameters=_each(it.parameters, _worded)) for it in tools)


def _each(schema: Any, change: Callable[[Json], Json]) -> Any:
    if isinstance(schema, list):
        return [_each(it, change) for it in schema]
    if not isinstance(schema, dict):
        return schema
    kept: Json = {}
    for key, value in schema.items():
        if key in NAMED and isinstance(value, dict):
            kept[key] = {name: _each(it, change) for name, it in value.items()}
        else:
            kept[key] = value if key in DATA else _each(value, change)
    return change(kept)


def _worded(schema: Json, keys: tuple[str, ...] = BOUNDS) -> Json:
    kept = {key: value for key, value in schema.items() if key not in keys}
    if words := [f"{key}: {value}" for key, value in schema.items() if key in keys]:
        kept["description"] = f"{kept.get('description') or ''} ({', '.join(words)})".lstrip()
    return kept


def _with_items(schema: Json) -> Json:
    return schema | {"items": {}} if "array" in _types(schema) and "items" not in schema else schema


def _types(schema: Json) -> list[Any]:
    return _list(schema, "type") or [schema.get("type")]


def _list(schema: Json, key: str) -> list[Any]:
    value = schema.get(key)
    return value if isinstance(value, list) else []


def _properties(schema: Json) -> Json:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _required(schema: Json) -> list[str]:
    return [name for name in _list(schema, "required") if isinstance(name, str)]


def _target(reference: object, root: Json) -> Any:
    found: Any = root
    for name in str(reference).split("/")[1:]:
        found = found.get(name) if isinstance(found, dict) else None
    return found


def _merged(schema: Any, root: Json, parts: Iterator[int], depth: int = MAX_DEPTH) -> Json:
    """Replace a reference or a choice by one schema that takes the arguments of every branch."""
    if not isinstance(schema, dict) or not depth or next(parts) > MAX_PARTS:
        return {}
    own = {key: value for key, value in schema.items() if key not in (*CHOICES, "allOf", "$ref")}
    targets = [_target(schema["$ref"], root)] if "$ref" in schema else []
    every = [_merged(it, root, parts, depth - 1) for it in targets + _list(schema, "allOf")]
    some = [_merged(it, root, parts, depth - 1) for key in CHOICES for it in _list(schema, key)]
    some = [it for it in some if it.get("type") != "null"]
    merged: Json = {}
    shapes: dict[str, dict[bytes, Any]] = {}
    for part in (*reversed(some), *every, own):
        merged |= part
    for part in (own, *every, *some):
        for name, shape in _properties(part).items():
            shapes.setdefault(name, {})[encode(shape)] = shape
    if len(some) > 1:
        values = [_list(it, "enum") or ([it["const"]] if "const" in it else []) for it in some]
        merged = {k: v for k, v in merged.items() if k in own or k not in ("enum", "const")}
        if all(values):
            merged["enum"] = [value for each in values for value in each]
    if shapes:
        merged["properties"] = {
            name: {"anyOf": list(it.values())} if len(it) > 1 else next(iter(it.values()))
            for name, it in shapes.items()
        }
        required = [name for part in (own, *every) for name in _required(part)]
        sets = [_required(part) for part in some]
        required += [name for name in shapes if sets and all(name in each for each in sets)]
        merged["required"] = list(dict.fromkeys(required))
        if len(sets) > 1 and any(sets):
            ways = "; or ".join(", ".join(each) or "none" for each in sets)
            merged["description"] = f"{own.get('description') or ''} (Give {ways}.)".lstrip()
    return merged


def _simple(given: Any, root: Json, parts: Iterator[int], depth: int) -> Json:
    schema = _worded(_merged(given, root, parts) if depth else {}, TOLD_IN_WORDS)
    usual = "object" if "properties" in schema else "array" if "items" in schema else "string"
    simple: Json = {"type": next((kind for kind in _types(schema) if kind in TYPES), usual)}
    if values := _list(schema, "enum"):
        if all(isinstance(value, str) for value in values):
            simple["enum"] = values
        else:
            schema = _worded(schema, ("enum",))
    if schema.get("description"):
        simple["description"] = str(schema["description"])
    if simple["type"] == "array":
        simple["items"] = _simple(schema.get("items"), root, parts, depth - 1)
    elif simple["type"] == "object":
        known = _properties(schema)
        simple["properties"] = {k: _simple(v, root, parts, depth - 1) for k, v in known.items()}
        if required := [name for name in _required(schema) if name in known]:
            simple["required"] = required
    return simple
