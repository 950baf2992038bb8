"""Joins the pieces of a Chat Completions message, which no two servers stream alike."""

import re
from itertools import groupby
from typing import Any

from msgspec import Struct, convert

from ..core.prompt import Call
from .wire import Json, as_text, is_object

PROSE_FIELD = re.compile("reasoning|think|text|content|summary")


class Function(Struct):
    name: str | None = None
    arguments: Any = None


class CallPiece(Struct):
    index: int | None = None
    id: str | int | None = None
    function: Function | None = None


class OpenCall:
    def __init__(self, index: int | None) -> None:
        self.index, self.id, self.name = index, "", ""
        self.arguments: list[str] = []
        self.extras: list[Json] = []
        self.named_again = False

    def is_followed_by(self, call_id: str, name: str, arguments: str) -> bool:
        """Whether a piece under this call's index begins another call."""
        if name and self.name:
            if name != self.name or (call_id and self.id and call_id != self.id):
                return True
            self.named_again = True
        if not arguments:
            return False
        named, self.named_again = self.named_again, False
        return named and arguments.lstrip().startswith("{") and is_object("".join(self.arguments))


class Calls:
    def __init__(self) -> None:
        self.all: list[OpenCall] = []
        self.latest: dict[int | None, OpenCall] = {}

    def add(self, raw: Json) -> None:
        piece = convert(raw, CallPiece)
        function = piece.function or Function()
        call_id, name = str(piece.id or ""), function.name or ""
        arguments = as_text(function.arguments)
        call = self.latest.get(piece.index)
        if call is None or call.is_followed_by(call_id, name, arguments):
            name = name or (call.name if call else "")
            call = self.latest[piece.index] = OpenCall(piece.index)
            self.all.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        call.arguments.append(arguments)
        call.extras.append(unknown(raw, ("index", "id", "type", "function")))

    def finish(self) -> list[tuple[Call, Json]]:
        """Return each call with its unknown fields, dropping one that was sent twice under its
        id."""
        found: dict[object, tuple[Call, Json]] = {}
        for place, pieces in enumerate(self.all):
            call = Call(pieces.id, pieces.name, "".join(pieces.arguments))
            if call.name or call.arguments:
                found[(pieces.index, call) if call.id else place] = call, joined(pieces.extras)
        return list(found.values())


def unknown(fields: Json, known: tuple[str, ...]) -> Json:
    return {key: value for key, value in fields.items() if key not in known and value is not None}


def joined(pieces: list[Json]) -> Json:
    """Merge the streamed pieces of an object into one."""
    values: dict[str, list[Any]] = {}
    for piece in pieces:
        for key, value in piece.items():
            values.setdefault(key, []).append(value)
    return {key: _value(key, parts) for key, parts in values.items()}


def _value(key: str, parts: list[Any]) -> Any:
    parts = [part for part in parts if part is not None] or [None]
    if all(isinstance(part, str) for part in parts):
        is_label = not PROSE_FIELD.search(key) and len(set(parts) - {""}) == 1
        return max(parts) if is_label else "".join(parts)
    if all(isinstance(part, dict) for part in parts):
        return joined(parts)
    if len(parts) > 1 and all(isinstance(part, list) for part in parts):
        runs = (list(run) for _, run in groupby((i for part in parts for i in part), _identity))
        return [joined(run) if len(run) > 1 else run[0] for run in runs]
    return parts[-1]


def _identity(item: object) -> object:
    """Return the index and type that the pieces of a `reasoning_details` item share.

    Data is never split.
    """
    if isinstance(item, dict) and "index" in item and "data" not in item:
        return item["index"], item.get("type")
    return object()
