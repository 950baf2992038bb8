"""Tables: which rows are live, and which indexes list them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from .agenda import Agenda
from .row import R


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
    watch: Callable[[Agenda, R | None, R | None], None] | None = None
