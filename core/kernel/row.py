"""Rows: the state that Facts add up to, and the moves between their states."""

from typing import Any, TypeVar

from msgspec import Struct

S = TypeVar("S")

Key = int | str


def move(moves: dict[S, set[S]], old: S, new: S) -> S:
    if new not in moves[old]:
        raise ValueError(f"there is no move from {old} to {new}")
    return new


class Row(Struct, frozen=True, array_like=True, gc=False):
    """Its first field, `id`, is its key: a string, or a number up to its first Fact's `seq`.

    Rows hold no text, only the `seq` of a Fact that does.
    """

    id: Any


class Stored(Row, frozen=True):
    """Where the prompt with this digest, or the answer to this key, is kept."""

    id: str
    seq: int
    input_digest: str = ""


R = TypeVar("R", bound=Row)
