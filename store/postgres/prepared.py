"""A statement that is run by one call to libpq.

A cursor gives up the GIL several times for each statement, and each time it waits for the busy
event loop to give it back. Every commit would pay for that, and for adapting each of its records.
"""

import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.pq.abc import PGresult

Value = int | str | Sequence[int] | Sequence[bytes]

_PLACEHOLDER = re.compile(r"%\((\w+)\)([sb])")
_BYTEA = psycopg.postgres.types["bytea"].oid
# An array in binary starts with its dimensions, flags, type of item, length and first index.
_ARRAY_HEAD = struct.Struct(">5i")


class Statement:
    """`%(name)b` takes a list of bytes, and `%(name)s` a number, a text or a list of numbers."""

    def __init__(self, connection: psycopg.Connection[Any], name: str, statement: str) -> None:
        self._pgconn, self._name = connection.pgconn, name.encode()
        kinds = dict(_PLACEHOLDER.findall(statement))
        self._names = names = list(kinds)
        self._formats = [pq.Format.BINARY if kinds[it] == "b" else pq.Format.TEXT for it in names]
        numbered = _PLACEHOLDER.sub(lambda found: f"${names.index(found[1]) + 1}", statement)
        _checked(self._pgconn.prepare(self._name, numbered.encode()))

    def run(self, values: Mapping[str, Value]) -> int | None:
        given = [
            (_binary if format else _text)(values[name])
            for name, format in zip(self._names, self._formats, strict=True)
        ]
        result = _checked(self._pgconn.exec_prepared(self._name, given, self._formats))
        return int(result.get_value(0, 0) or 0) if result.ntuples else None


def _text(value: Any) -> bytes:
    if isinstance(value, int | str):
        return str(value).encode()
    return ("{" + ",".join(map(str, value)) + "}").encode()


def _binary(items: Any) -> bytes:
    head = _ARRAY_HEAD.pack(1, 0, _BYTEA, len(items), 1)
    return b"".join([head, *[len(item).to_bytes(4) + item for item in items]])


def _checked(result: PGresult) -> PGresult:
    if result.status in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
        return result
    # An error with no code is libpq's own, so the connection has failed.
    if not result.error_field(pq.DiagnosticField.SQLSTATE):
        raise psycopg.OperationalError(result.get_error_message())
    raise errors.error_from_result(result)
