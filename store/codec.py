"""The journal's format: how records, rows and index entries become bytes."""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any, Union
from zlib import crc32

import msgspec
from msgspec import msgpack

from ..core.errors import Damage
from ..core.kernel.readback import UnreadableFact
from ..core.kernel.record import Fact, Record
from ..core.kernel.row import Key, R, Row
from ..core.kernel.table import Table
from ..core.subjects import REGISTRY
from .formats import FORMAT_VERSION, upcast

# A record: the Fact's checksum, its length and the text's checksum; then the Fact; then the text.
_HEAD = struct.Struct(">III")
# In place of the checksum of a text that was erased. That of an empty text is 0.
_ERASED = 0xFFFFFFFF
# In place of the checksum of a damaged text that has been taken out.
_LOST = int.from_bytes(b"lost")

_encode = msgpack.Encoder().encode
_AnyFact: Any = Union[tuple(REGISTRY.facts)]  # noqa: UP007
_decode_fact = msgpack.Decoder(tuple[int, float, int, _AnyFact, int]).decode
# In MessagePack, an array of five starts with this byte, and a small number is its own byte.
_FIVE_ITEMS = 0x95


seq_key: Callable[[int], bytes] = struct.Struct(">Q").pack
# A zero byte, and then the id.
_after_name = struct.Struct(">xQ").pack


class DamagedText(Damage):
    """The Fact is whole, so `record` can stand in for the one that was written."""

    def __init__(self, record: Record) -> None:
        super().__init__(f"seq {record.seq}", "the text does not match its checksum")
        self.record = record


def encode_record(record: Record) -> bytes:
    if type(record.fact) not in REGISTRY.facts:
        raise UnreadableFact(f"{type(record.fact).__qualname__} is not a registered Fact")
    fact = _encode((record.seq, record.at, record.cause, record.fact, FORMAT_VERSION))
    if not (record.text or record.erased):
        return _HEAD.pack(crc32(fact), len(fact), 0) + fact
    text = record.text.encode("utf-8", "replace")
    text_sum = (_LOST if record.lost else _ERASED) if record.erased else crc32(text)
    return _HEAD.pack(crc32(fact), len(fact), text_sum) + fact + text


def decode_record(seq: int, value: bytes, with_text: bool = True) -> Record:
    fact: Fact
    try:
        fact_sum, length, text_sum = _HEAD.unpack_from(value)
        body, text = value[_HEAD.size : _HEAD.size + length], value[_HEAD.size + length :]
        if len(body) != length or crc32(body) != fact_sum:
            raise Damage(f"seq {seq}", "the Fact does not match its checksum")
        if body[0] != _FIVE_ITEMS or body[-1] != FORMAT_VERSION:
            body = _encode(upcast(msgpack.decode(body)))
        found, at, cause, fact, _ = _decode_fact(body)
    except (struct.error, msgspec.DecodeError, ValueError, LookupError, TypeError) as error:
        raise Damage(f"seq {seq}", f"the Fact cannot be read ({error})") from None
    if found != seq:
        raise Damage(f"seq {seq}", f"it holds the Fact of seq {found}")
    if not with_text:
        return Record(seq, at, cause, fact)
    if crc32(text) == text_sum:
        return Record(seq, at, cause, fact, text.decode())
    record = Record(seq, at, cause, fact, erased=True, lost=bool(text) or text_sum != _ERASED)
    if text or text_sum not in (_ERASED, _LOST):
        raise DamagedText(record)
    return record


def damaged_text(value: bytes) -> bytes | None:
    """What a stored record has in place of its text, if that fails its checksum."""
    if len(value) < _HEAD.size:
        return None
    _, length, text_sum = _HEAD.unpack_from(value)
    text = value[_HEAD.size + length :]
    is_whole = crc32(text) == text_sum or (not text and text_sum in (_ERASED, _LOST))
    return None if is_whole else text


def with_text_lost(value: bytes) -> bytes:
    fact_sum, length, _ = _HEAD.unpack_from(value)
    return _HEAD.pack(fact_sum, length, _LOST) + value[_HEAD.size : _HEAD.size + length]


@cache
def table_prefix(table: Table[Any]) -> bytes:
    return table.name.encode() + b"\0"


def row_key(table: Table[Any], key: Key) -> bytes:
    return table_prefix(table) + (key.to_bytes(8) if isinstance(key, int) else key.encode())


def encode_row(key: bytes, row: Row) -> bytes:
    body = _encode(row)
    return crc32(body, crc32(key)).to_bytes(4) + body


@cache
def _row_decoder(table: Table[R]) -> "msgpack.Decoder[R]":
    return msgpack.Decoder(table.row)


def decode_row(table: Table[R], key: bytes, value: bytes) -> R:
    body = value[4:]
    try:
        if crc32(body, crc32(key)) == int.from_bytes(value[:4]):
            row: R = _row_decoder(table).decode(body)
            return row
        what = "the row does not match its checksum"
    except msgspec.DecodeError as error:
        what = f"the row cannot be read ({error})"
    name = key.removeprefix(table_prefix(table))
    shown = int.from_bytes(name) if name.startswith(b"\0") else name.decode(errors="replace")
    raise Damage(f"{table.name} {shown}", what)


def index_key(index: str, id: int) -> bytes:
    return index.encode() + _after_name(id)


def index_entry(key: bytes) -> tuple[str, int]:
    return key[:-9].decode(), int.from_bytes(key[-8:])
