"""The checks that keep out of the journal a Fact that could not be read from it again."""

from collections.abc import Container
from functools import cache
from typing import Any

from msgspec import MsgspecError, msgpack

from .record import Fact, Record, Write

_encode = msgpack.Encoder().encode


class UnreadableFact(Exception):
    """A rule made a Fact that the journal could not give back."""


@cache
def _decoder(kind: type[Fact]) -> "msgpack.Decoder[Any]":
    head: Any = tuple
    return msgpack.Decoder(head[float, int, kind])


def check_readable(record: Record, registered: Container[type[Fact]]) -> None:
    """A Struct checks its fields' types only when it is decoded, so this decodes it."""
    fact = record.fact
    if type(fact) not in registered:
        raise UnreadableFact(f"{type(fact).__qualname__} is not among the Facts of any subject")
    if record.text and fact.text_owner == "nothing":
        raise UnreadableFact(f"{record.type} came with text, and has no `text_owner` to erase it")
    try:
        _decoder(type(fact)).decode(_encode((record.at, record.cause, fact)))
        if not str.isascii(record.text):
            record.text.encode()
    except (MsgspecError, OverflowError, TypeError, ValueError) as error:
        raise UnreadableFact(f"{record.type} could not be read back: {error}") from None


def check_storable(writes: list[Write]) -> None:
    """Numbers that each fit in a Fact can add up to one that no checkpoint could write."""
    for write in writes:
        try:
            _encode(write.new)
        except (OverflowError, TypeError, ValueError) as error:
            raise UnreadableFact(f"its {write.table.name} could not be stored: {error}") from None
