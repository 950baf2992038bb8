"""The idempotency keys that have been used, and their first answers (rule 1, replays)."""

from .record import Fact
from .row import Stored
from .state import State
from .table import Table

# The idempotency keys that keep an answer.
ANSWERS_INDEX = "answer"

KEYS = Table("key", Stored)


class KeyUsed(Fact, frozen=True, tag="key_used"):
    """Text: the first answer. Cause: the first Fact of the change. The strings are hashes."""

    text_owner = "record"

    key: str
    input_digest: str
    has_answer: bool

    def apply(self, state: State, seq: int, at: float) -> None:
        if self.has_answer:
            state.link(ANSWERS_INDEX, seq)
        state.add(KEYS, Stored(self.key, seq, self.input_digest))
