"""How model calls are going, for each Turn's step and for each endpoint.

It is kept in memory only: after a restart, every call is simply tried again.
"""

from collections.abc import Mapping
from heapq import heappop, heappush
from typing import Literal

from msgspec import Struct

from ..kernel.undo import Undo, Undoable, UndoDict
from ..prompt import Trouble
from .settings import ModelSettings

# Sorts those who wait: people first, then the fewest failed rounds, then the oldest Turn.
Rank = tuple[bool, int, int]
EndpointKey = tuple[str, str | None, str, str | None]

# What a try sends. `input` leaves the history out, as the last resort of rule 11. A `probe` is a
# few words, which show whether the server answers anything.
Sending = Literal["transcript", "input", "probe"]


class Failure(Struct, frozen=True):
    trouble: Trouble
    message: str


class Tries(Undoable):
    """The tries of one step. A round tries each of the role's models once, in order."""

    rounds = 0
    until: float = 0
    # The failures of this round, by the model's name.
    failures: Mapping[str, Failure] = {}
    # The provider refused the last try as too long.
    overflowed = False
    sending: Sending = "transcript"
    # A probe was answered just now, so a failure of the next try is the request's own.
    server_works = False
    # Whether those who wait for an answer have heard of the trouble.
    is_heard = False

    def __init__(self, undo: Undo, models: list[ModelSettings]) -> None:
        super().__init__(undo)
        # The role's models when the step began. With other models, the step starts over.
        self.models = models


# How a step stands that has had no trouble. It is only read.
FIRST_TRY = Tries(Undo(), [])


class Repeats(Struct, frozen=True, gc=False):
    """What a Turn has called and been given, as hashes, for rule 23's bound on repeated calls."""

    seen: frozenset[int] = frozenset()
    # How often each call was made since anything was new.
    counts: Mapping[int, int] = {}


class EndpointState(Undoable):
    """One model at one server, under one key. All Turns share its backoff and its cap on calls."""

    max_calls = 0
    # The failures in a row that were the endpoint's own, and the last of them.
    failures = 0
    failure: Failure | None = None
    # The Turns in a row whose first try failed for no stated reason.
    unexplained_failures = 0
    # The end of the backoff, and of the server's `Retry-After`.
    until = not_before = 0.0
    # Whether the trouble has lasted long enough to hold Turns.
    is_down = False
    # The Turn that was taken from `waiting` to make the next call.
    invited = 0

    def __init__(self, undo: Undo) -> None:
        super().__init__(undo)
        # For each Turn with a call under way: `failures` when the call began.
        self.calls: UndoDict[int, int] = UndoDict(undo)
        self.waiting: UndoDict[int, Rank] = UndoDict(undo)
        # A heap. A rank that is out of date stays in it until it comes to the top.
        self._ranks: list[Rank] = []

    @property
    def is_open(self) -> bool:
        """Whether any Turn may call at once: there is no trouble, no queue and no lack of room."""
        return not (self.until or self.not_before or self.waiting) and (
            len(self.calls) < self.max_calls
        )

    def opens_at(self, rank: Rank) -> float:
        """A first try skips the backoff, if it is for a person or the trouble may be others' own.

        Every try obeys `Retry-After`.
        """
        is_unproven = self.failure is not None and self.failure.trouble == "passing"
        skips = rank[1] == 0 and (is_unproven or not rank[0])
        return self.not_before if skips else max(self.until, self.not_before)

    def enqueue(self, rank: Rank) -> None:
        if self.waiting.get(rank[2]) != rank:
            self.waiting[rank[2]] = rank
            heappush(self._ranks, rank)

    def first_waiting(self) -> Rank | None:
        while self._ranks and self.waiting.get(self._ranks[0][2]) != self._ranks[0]:
            self._undo.steps.append((heappush, self._ranks, heappop(self._ranks)))
        return self._ranks[0] if self._ranks else None

    def recover(self) -> None:
        if not (self.failures or self.failure or self.unexplained_failures):
            return
        self.failures, self.failure, self.unexplained_failures = 0, None, 0
        self.until = self.not_before = 0
        self.is_down = False


def endpoint_key(model: ModelSettings) -> EndpointKey:
    return model.provider, model.base_url, model.model, model.api_key_env
