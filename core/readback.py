"""The checks that keep out of the journal a Fact that could not be read from it again."""

from functools import cache
from typing import Any, Union

from msgspec import MsgspecError, msgpack

from .kernel.record import Fact, Record, Write

_encode = msgpack.Encoder().encode


class UnreadableFact(Exception):
    """A rule made a Fact that the journal could not give back."""


@cache
def registered_facts() -> frozenset[type[Fact]]:
    """The core's own kinds, which are all that every reader of a journal knows."""
    # The subjects import the World, which imports this module.
    from .subjects import fact_types

    return frozenset(it for it in fact_types() if it.__module__.startswith(f"{__package__}."))


def any_fact() -> Any:
    """The type that a stored Fact is decoded as."""
    return Union[tuple(registered_facts())]  # noqa: UP007


@cache
def _decoder(kind: type[Fact]) -> "msgpack.Decoder[Any]":
    if kind not in registered_facts():
        raise UnreadableFact(f"{kind.__qualname__} is not among the Facts of core/subjects.py")
    head: Any = tuple
    return msgpack.Decoder(head[float, int, kind])


def check_readable(record: Record) -> None:
    """A Struct checks its fields' types only when it is decoded, so this decodes it."""
    fact = record.fact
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
