"""Any Fact as people and scripts read it. No type of Fact needs code of its own here."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct, to_builtins

from ..core.conversations.facts import MessageSent
from ..core.errors import Refusal
from ..core.kernel import ids
from ..core.kernel.reader import FORGOTTEN, Reader
from ..core.kernel.record import Fact, Record
from ..core.kernel.row import Row
from ..core.kernel.table import Table
from ..core.kernel.times import moment
from ..core.sources.facts import FileStored
from ..core.subjects import REGISTRY

Json = dict[str, Any]
EXCERPT_CHARACTERS = 200
_HEAD = "seq", "at", "type", "id", "cause", "text", "erased"
# The things that have an id and no row.
_PREFIXES: dict[type[Fact], str] = {MessageSent: ids.MESSAGE, FileStored: ids.FILE}


def id_of(reader: Reader, record: Record) -> str | None:
    """The public id of what a Fact made, if it made anything."""
    table = _table_of(reader, record)
    prefix = table.prefix if table else _PREFIXES.get(type(record.fact))
    return ids.public(prefix, record.seq) if prefix else None


def row_made_by(reader: Reader, record: Record) -> Row | None:
    table = _table_of(reader, record)
    return reader.get(table, record.seq) if table else None


def _table_of(reader: Reader, record: Record) -> Table[Any] | None:
    return next(
        (it for it in REGISTRY.tables.values() if it.prefix and reader.get(it, record.seq)), None
    )


def find_record(reader: Reader, name: str) -> Record:
    """Find a record by a public id, or by a bare `seq`."""
    prefix, _, digits = name.strip().rpartition("_")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 18):
        example = ids.public(ids.SOURCE, 42)
        raise Refusal("not_found", f"{name[:80]!r} is neither an id like {example} nor a seq")
    if 0 < int(digits) <= reader.last_seq():
        record = reader.record(int(digits))
        if not prefix or id_of(reader, record) == ids.public(prefix, record.seq):
            return record
    raise Refusal("not_found", f"the journal has no {name[:80]}; `wakeful journal log` lists ids")


def named(value: object) -> Any:
    """Plain data, with the names of the fields that the journal stores by position."""
    if value is None or isinstance(value, int | str | float):
        return value
    if isinstance(value, Struct):
        return {name: named(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, tuple | list | set | frozenset):
        return [named(item) for item in value]
    if isinstance(value, dict):
        return {key: named(item) for key, item in value.items()}
    return to_builtins(value)


def head_and_fields(reader: Reader, record: Record, fields: Callable[[Fact], Json] = named) -> Json:
    head = {
        "seq": record.seq,
        "at": to_builtins(moment(record.at)),
        "type": record.type,
        "id": id_of(reader, record),
        "cause": record.cause or None,
        "erased": record.erased,
    }
    return head | {f"fact_{k}" if k in _HEAD else k: v for k, v in fields(record.fact).items()}


def fact_json(reader: Reader, record: Record) -> Json:
    return head_and_fields(reader, record) | {"text": record.text}


def excerpt(record: Record) -> str:
    text = FORGOTTEN if record.erased else record.text
    return text[:EXCERPT_CHARACTERS] + "…" if len(text) > EXCERPT_CHARACTERS else text


def brief(value: Struct) -> str:
    """`name=value` for each field that says something."""
    return " ".join(_said(value))


def _said(value: Struct) -> Iterator[str]:
    names, defaults = value.__struct_fields__, value.__struct_defaults__
    usual = dict(zip(reversed(names), reversed(defaults), strict=False))
    for name in names:
        field = getattr(value, name)
        if isinstance(field, Struct):
            yield from _said(field)
        elif field != usual[name] if name in usual else field is False or field:
            yield f"{name}={_short(field)}"


def _short(value: object) -> str:
    if isinstance(value, tuple):
        more = f",+{len(value) - 3}" if len(value) > 3 else ""
        return ",".join(map(_short, value[:3])) + more
    if isinstance(value, Struct):
        return _short(getattr(value, value.__struct_fields__[0]))
    if isinstance(value, bytes):
        return f"({len(value)} bytes)"
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
