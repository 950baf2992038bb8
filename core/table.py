"""Tables of rows: the state that Facts add up to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

if TYPE_CHECKING:
    from .agenda import Agenda


class Row(Struct, frozen=True, array_like=True, gc=False):
    """Its first field, `id`, is its key: a string, or a number up to its first Fact's `seq`.

    Rows hold no text, only the `seq` of a Fact that does.
    """

    id: Any


R = TypeVar("R", bound=Row)
Key = int | str

TABLES: dict[str, "Table[Any]"] = {}


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    row: type[R]
    # What public ids start with, if the rows have any.
    prefix: str = ""
    # Live rows stay in memory and are loaded at a start; the others are read when needed.
    live: Callable[[R], bool] = lambda row: False
    # The names of the indexes that list the row. Only a row whose id is a number can have any.
    indexes: Callable[[R], tuple[str, ...]] | None = None
    # Keeps the Agenda in step with a change from one row to the next.
    watch: Callable[["Agenda", R | None, R | None], None] | None = None

    def __post_init__(self) -> None:
        TABLES[self.name] = self
