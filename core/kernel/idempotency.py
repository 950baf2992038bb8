"""The idempotency keys that have been used, and their first answers (rule 1, replays)."""

import re

from .record import Fact
from .row import Stored
from .state import State
from .table import Table

# The kept answers that do not list what they show, and so have to be read to find out.
ANSWERS_INDEX = "answer"

KEYS = Table("key", Stored)

_PUBLIC_ID = re.compile(r"\b[a-z]+_(\d{6,18})\b")


def ids_in(answer: str) -> set[int]:
    return set(map(int, _PUBLIC_ID.findall(answer)))


def answers_index(id: int) -> str:
    """The kept answers that show the thing with this id, and are erased with its text."""
    return f"answer/{id}"


class KeyUsed(Fact, frozen=True, tag="key_used"):
    """Text: the first answer. Cause: the first Fact of the change. The strings are hashes."""

    text_owner = "record"

    key: str
    input_digest: str
    has_answer: bool
    shows: tuple[int, ...] | None = None

    def apply(self, state: State, seq: int, at: float) -> None:
        if self.has_answer and self.shows is None:
            state.link(ANSWERS_INDEX, seq)
        for id in self.shows or ():
            state.link(answers_index(id), seq)
        state.add(KEYS, Stored(self.key, seq, self.input_digest))
