"""Facts with nothing that anyone wrote or named: a record that is safe to give away.

It goes by each field's declared type, and lets through only numbers, truth values and the words
of a Literal. So a new field is hidden until its type says that it cannot hold free text.
"""

import secrets
from functools import cache
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, get_args, get_origin

from msgspec import Struct, structs

from ..core.kernel.reader import Reader
from ..core.kernel.record import Record
from .facts import Json, head_and_fields


class Allowed(NamedTuple):
    words: frozenset[object] = frozenset()
    numbers: bool = False


def _allowed_by(annotation: Any) -> Allowed:
    if get_origin(annotation) is Literal:
        return Allowed(frozenset(get_args(annotation)))
    parts = [_allowed_by(part) for part in get_args(annotation)]
    return Allowed(
        frozenset(word for part in parts for word in part.words),
        any(annotation is kind for kind in (int, float, bool)) or any(it.numbers for it in parts),
    )


@cache
def _allowed_in(kind: type[Struct]) -> dict[str, Allowed]:
    return {field.name: _allowed_by(field.type) for field in structs.fields(kind)}


class Redactor:
    """One name has one pseudonym throughout. The key is never kept, so no guess can be checked."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def fact_json(self, reader: Reader, record: Record) -> Json:
        text_bytes = len(record.text.encode(errors="replace"))
        return head_and_fields(reader, record, self.fields) | {"text_bytes": text_bytes}

    def fields(self, value: Struct) -> Json:
        known = _allowed_in(type(value))
        return {name: self._shown(getattr(value, name), known[name]) for name in known}

    def _shown(self, value: object, allowed: Allowed) -> Any:
        if value is None or value == "" or (allowed.numbers and isinstance(value, int | float)):
            return value
        if isinstance(value, Struct):
            return self.fields(value)
        if isinstance(value, tuple | list | set | frozenset):
            return [self._shown(item, allowed) for item in value]
        if isinstance(value, dict):
            return [self._shown(pair, allowed) for pair in value.items()]
        if isinstance(value, str | int) and value in allowed.words:
            return value
        return "~" + blake2b(ascii(value).encode(), key=self._key, digest_size=6).hexdigest()
