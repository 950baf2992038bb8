"""Facts, the records that carry them, and the commit that writes them."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from .row import Key, Row
from .table import Table

if TYPE_CHECKING:
    from .state import State


class Fact(Struct, frozen=True, array_like=True, gc=False):
    """Something that happened. Fields are stored by position: add new ones last, with a default.

    What a person, a model or a tool wrote is never a field. It is the record's text, which
    `apply` cannot see, so erasing it leaves the history whole.
    """

    def apply(self, state: "State", seq: int, at: float) -> None:
        """Change the rows. It reads no setting and no text, and it cannot refuse."""
        raise NotImplementedError


class TurnFact(Fact, frozen=True):
    """A Fact inside a Turn, which is its cause."""

    turn: int


class Record(Struct, frozen=True, gc=False):
    seq: int
    at: float
    cause: int
    fact: Fact
    text: str = ""
    erased: bool = False

    @property
    def type(self) -> str:
        return str(self.fact.__struct_config__.tag)


class Effect(Struct, frozen=True):
    """Something to do outside the rules, once the commit that carries it is on disk."""


class Write(Struct, frozen=True, gc=False):
    table: Table[Any]
    key: Key
    old: Row | None
    new: Row
    was_in_memory: bool


class Commit(Struct):
    """What is written together, or not at all."""

    records: list[Record] = []
    writes: list[Write] = []
    links: list[tuple[str, int]] = []
    erasures: list[int] = []
    effects: list[Effect] = []

    def parts(self) -> tuple[list[Any], ...]:
        return self.records, self.writes, self.links, self.erasures, self.effects

    def characters(self) -> int:
        return sum([len(record.text) for record in self.records])

    def extend(self, later: "Commit") -> None:
        for mine, theirs in zip(self.parts(), later.parts(), strict=True):
            mine += theirs


def index_changes(table: Table[Any], old: Row | None, new: Row) -> list[tuple[str, bool]]:
    """The indexes that a row joins (True) and leaves (False)."""
    if table.indexes is None:
        return []
    if old is None:
        return [(index, True) for index in table.indexes(new)]
    before, after = table.indexes(old), table.indexes(new)
    joined = [(index, True) for index in after if index not in before]
    return joined + [(index, False) for index in before if index not in after]
