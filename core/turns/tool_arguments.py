"""Reads the arguments that a model wrote for a call, and says in words what is wrong with them.

A small model takes a validator's message for the outcome of its work, so each error says that
nothing ran and what to write instead.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, inspect, json, structs

from ..errors import Refusal
from ..prompt import Call
from ..tool import Tool

NOT_BLANK = r"\S"
_NOT_AN_OBJECT = (
    'they must be one JSON object, such as {"name": "value"}, with each quote, backslash and line'
    " break in a text escaped"
)
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}
_NOUNS: dict[type[inspect.Type], str] = {
    inspect.StrType: "text",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.BoolType: "true or false",
    inspect.DictType: "a JSON object",
    inspect.DateType: "a date, such as 2030-01-31",
    inspect.DateTimeType: "a date and time, such as 2030-01-31T08:00:00Z",
}
_DESCRIBED_DEPTH = 3
_NAMED_UNKNOWN = 5
_decode_object = json.Decoder(dict[str, Any]).decode


def parse_arguments(call: Call, tool: Tool) -> tuple[dict[str, Any], object]:
    """The arguments as they were written, and as the tool's own type."""
    try:
        given = _decode_object(call.arguments.strip() or "{}")
    except (msgspec.DecodeError, RecursionError):
        raise _bad(tool, _NOT_AN_OBJECT) from None
    if tool.arguments is dict:
        return given, given
    # Models write null for an argument that they mean to leave out.
    present = {name: value for name, value in given.items() if value is not None}
    try:
        return given, msgspec.convert(present, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        # A check of the type's own, on its arguments together, has its own words.
        raise _bad(tool, "; ".join(_faults(present, tool.arguments)) or str(error)) from None
    except RecursionError:
        raise _bad(tool, "they are nested too deeply") from None


def _bad(tool: Tool, why: str) -> Refusal:
    message = f"bad arguments for {tool.name}, so this call did not run: {why}."
    return Refusal("invalid", f"{message} Correct them and call it again, or go on without it.")


def _faults(given: dict[str, Any], kind: type[Any]) -> Iterator[str]:
    if not issubclass(kind, Struct):
        return
    fields = {field.encode_name: field for field in structs.fields(kind)}
    for name, field in fields.items():
        if name not in given:
            if field.required:
                yield f"`{name}` is missing, and must be {_words(inspect.type_info(field.type))}"
            continue
        try:
            msgspec.convert(given[name], field.type, strict=False)
        except (msgspec.ValidationError, RecursionError):
            yield f"`{name}` must be {_words(inspect.type_info(field.type))}"
    # Even where they are let through, one may be the missing argument under a wrong name.
    if unknown := [f"`{name[:40]}`" for name in given if name not in fields]:
        known = ", ".join(f"`{name}`" for name in fields) or "no arguments"
        yield f"it does not take {', '.join(unknown[:_NAMED_UNKNOWN])}, but only {known}"


def _words(kind: inspect.Type, depth: int = _DESCRIBED_DEPTH) -> str:
    match kind:
        case inspect.Metadata():
            about = (kind.extra_json_schema or {}).get("description", "").rstrip(".")
            return _words(kind.type, depth) + (f" ({about})" if about else "")
        case inspect.UnionType():
            types = (it for it in kind.types if not isinstance(it, inspect.NoneType))
            return " or ".join(_words(it, depth) for it in types)
        case inspect.LiteralType():
            return f"one of {', '.join(json.encode(it).decode() for it in kind.values)}"
        case inspect.EnumType():
            return f"one of {', '.join(json.encode(it).decode() for it in kind.cls)}"
        case inspect.CollectionType() if depth:
            each = f"each item {_words(kind.item_type, depth - 1)}"
            return ", ".join(["a list", *_limits(kind, "items"), each])
        case inspect.StructType() if depth:
            parts = (f"`{it.encode_name}` as {_words(it.type, depth - 1)}" for it in kind.fields)
            return f"a JSON object with {' and '.join(parts)}"
    noun = _NOUNS.get(type(kind), "as the tool's schema says")
    return ", ".join([noun, *_limits(kind, "characters")])


def _limits(kind: inspect.Type, unit: str) -> Iterator[str]:
    for name, phrase in _BOUNDS.items():
        if (bound := getattr(kind, name, None)) is not None:
            yield f"{phrase} {bound}"
    least, pattern = getattr(kind, "min_length", None), getattr(kind, "pattern", None)
    if least == 1 or pattern == NOT_BLANK:
        yield "not empty"
    elif least:
        yield f"of at least {least} {unit}"
    if most := getattr(kind, "max_length", None):
        yield f"of at most {most} {unit}"
    if pattern and pattern != NOT_BLANK:
        yield "in the form that the tool's schema gives"
