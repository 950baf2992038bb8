"""Facts, the records that carry them, and the commit that writes them."""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from .row import Key, Row
from .table import Table

# What a Fact's text belongs to, and so what erases it.
TextOwner = Literal[
    # The Fact has no text, and is refused if it comes with some.
    "nothing",
    # The Conversation of its `place`. Forgetting that erases it, and so does the bot's retention.
    "conversation",
    # The ticket whose history lists it. It goes when the ticket's Conversation is forgotten.
    "ticket",
    # Another record, with which it is erased: a file goes with its message.
    "record",
    # The Host, as a setting does. It is never erased.
    "host",
]


class Place(Struct, frozen=True, gc=False):
    """The bot and Conversation that a Fact belongs to. An empty field means all of them."""

    bot: str = ""
    conversation: str = ""


def text_index(bot: str, conversation: str) -> str:
    """The records whose text belongs to a Conversation."""
    return f"text/{bot}/{conversation}"


class Fact(Struct, frozen=True, array_like=True, gc=False):
    """Something that happened. Fields are stored by position: add new ones last, with a default.

    What a person, a model or a tool wrote is never a field. It is the record's text, which
    `apply` cannot see, so erasing it leaves the history whole.

    `state` is a State and `reader` a Reader. Both are made of Facts, so only subclasses name them.
    """

    text_owner: ClassVar[TextOwner] = "nothing"

    def apply(self, state: Any, seq: int, at: float) -> None:
        """Change the rows. It reads no setting and no text, and it cannot refuse."""
        raise NotImplementedError

    def place(self, reader: Any) -> Place | None:
        """Where it belongs, from its fields and rows alone. None means where its cause does."""
        return None

    def text_indexes(self, reader: Any) -> tuple[str, ...]:
        """Where `forget` finds a text that belongs to a Conversation."""
        place = self.place(reader)
        assert place, "a Fact whose text belongs to a Conversation must name its place"
        return (text_index(place.bot, place.conversation),)

    def outlives_retention(self, reader: Any, seq: int) -> bool:
        """Whether its text is still needed, however old it is."""
        return False

    def usual_cause(self) -> int:
        return 0


class Record(Struct, frozen=True, gc=False):
    seq: int
    at: float
    cause: int
    fact: Fact
    text: str = ""
    erased: bool = False
    # Its text was damaged on disk. It reads as erased, though no one has forgotten it.
    lost: bool = False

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
