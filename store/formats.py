"""The format's number, and the one step through which the Facts of earlier formats are read."""

from collections.abc import Callable
from typing import Any

FORMAT_VERSION = 2

# A Fact as it is stored: its type, and then its fields by position.
StoredFact = list[Any]

# For each earlier format, by type, what turns its Facts into those of the next format. A Fact
# that has only gained fields, last and with defaults, needs no entry.
UPCASTS: dict[int, dict[str, Callable[[StoredFact], StoredFact]]] = {1: {}}


def upcast(record: list[Any]) -> list[Any]:
    """An earlier format's `[seq, time, cause, fact, format]`, as this format would have it."""
    fact: Any
    # Format 1 did not put its number in each record.
    seq, at, cause, fact, written_in = record if len(record) > 4 else [*record, 1]
    if written_in not in UPCASTS:
        raise ValueError(f"it has format {written_in}, and this Wakeful has {FORMAT_VERSION}")
    for version in range(written_in, FORMAT_VERSION):
        if step := UPCASTS[version].get(fact[0]):
            fact = step(fact)
    return [seq, at, cause, fact, FORMAT_VERSION]
