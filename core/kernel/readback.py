"""The checks that keep out of the journal a Fact that could not be read from it again."""

from collections.abc import Callable, Container
from typing import Any

from msgspec import MsgspecError, msgpack

from .record import Fact, Record

_encode = msgpack.Encoder().encode


class UnreadableFact(Exception):
    """A rule made a Fact that the journal could not give back."""


class Readback(dict[type[Fact], Callable[[bytes], object]]):
    """The decoder of each kind of Fact that has been emitted."""

    def __init__(self, registered: Container[type[Fact]]) -> None:
        self._registered = registered

    def __missing__(self, kind: type[Fact]) -> Callable[[bytes], object]:
        if kind not in self._registered:
            raise UnreadableFact(f"{kind.__qualname__} is not among the Facts of any subject")
        head: Any = tuple
        return self.setdefault(kind, msgpack.Decoder(head[float, int, kind]).decode)

    def check(self, record: Record) -> None:
        """A Struct checks its fields' types only when it is decoded, so this decodes it."""
        fact, text = record.fact, record.text
        try:
            self[type(fact)](_encode((record.at, record.cause, fact)))
            if text != "" and not str.isascii(text):
                text.encode()
        except (MsgspecError, OverflowError, TypeError, ValueError) as error:
            raise UnreadableFact(f"{record.type} could not be read back: {error}") from None
        if text and fact.text_owner == "nothing":
            raise UnreadableFact(
                f"{record.type} came with text, and has no `text_owner` to erase it"
            )


def check_sums(*sums: object) -> None:
    """Numbers that each fit in a Fact can add up to one that no checkpoint could write.

    An `apply` calls this when it adds up whole numbers that came from outside, such as tokens.
    """
    try:
        _encode(sums)
    except OverflowError as error:
        raise UnreadableFact(f"a sum could not be stored: {error}") from None
