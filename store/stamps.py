"""What a journal says of itself: its format, and the version of its rows and indexes."""

from collections.abc import Iterable
from hashlib import sha256
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from msgspec import NODEFAULT, Struct, msgpack, structs

from ..core.errors import Damage, Mistake
from ..core.kernel.table import Table
from ..core.subjects import REGISTRY
from .environment import DATA_FILE
from .formats import FORMAT_VERSION
from .snapshot import Snapshot

FORMAT_KEY = b"format"
ROWS_KEY = b"rows"

# Raise this when the same Facts come to give other rows or indexes: a change to an `apply`, or
# to a table's `live` or `indexes`. A change to the tables or their fields is noticed without it.
ROWS_REVISION = 7


def _shape(kind: Any) -> object:
    """A type as it is stored. It names no class or module, so that those can move."""
    if isinstance(kind, type) and issubclass(kind, Struct):
        return [
            (it.name, _shape(it.type), it.default is NODEFAULT or msgpack.encode(it.default))
            for it in structs.fields(kind)
        ]
    if get_origin(kind) is Literal:
        return sorted(map(repr, get_args(kind)))
    if parts := [_shape(part) for part in get_args(kind)]:
        return sorted(parts, key=str) if get_origin(kind) in (Union, UnionType) else parts
    return kind.__name__ if getattr(kind, "__module__", "") == "builtins" else ""


def rows_version(tables: Iterable[Table[Any]]) -> bytes:
    shapes = sorted((table.name, _shape(table.row), bool(table.indexes)) for table in tables)
    return f"{ROWS_REVISION}-{sha256(str(shapes).encode()).hexdigest()[:16]}".encode()


ROWS_VERSION = rows_version(REGISTRY.tables.values())


def readable_format(stamp: bytes) -> int:
    if not (stamp.isdigit() and int(stamp)):
        raise Damage(DATA_FILE, "it does not say which format it has")
    if int(stamp) > FORMAT_VERSION:
        raise Mistake(
            f"the journal has format {int(stamp)}, and this Wakeful reads up to"
            f" {FORMAT_VERSION}; upgrade Wakeful"
        )
    return int(stamp)


def has_current_rows(reader: Snapshot) -> bool:
    return reader.txn.get(ROWS_KEY, db=reader.trees.meta) == ROWS_VERSION


def stamp_format(to: Snapshot) -> None:
    to.txn.put(FORMAT_KEY, str(FORMAT_VERSION).encode(), db=to.trees.meta)


def stamp_rows(to: Snapshot) -> None:
    to.txn.put(ROWS_KEY, ROWS_VERSION, db=to.trees.meta)
