"""Facts about watches."""

from ..kernel.reader import Reader
from ..kernel.record import Fact, Place, text_index
from ..kernel.state import State
from .rows import (
    CHANGES_INDEX,
    SEEN_ENTRIES,
    WATCHES,
    SeenEntry,
    Watched,
    WatchPlan,
    WatchState,
    entry_id,
    snapshots_index,
)


class WatchSet(Fact, frozen=True, tag="watch_set"):
    """Text: its Wording, as JSON. It goes on from what the watch that it `follows` last saw."""

    text_owner = "conversation"

    plan: WatchPlan
    due: float
    follows: int = 0

    def apply(self, state: State, seq: int, at: float) -> None:
        row = Watched(seq, self.plan, at, self.due, memory=seq)
        if self.follows:
            old = state.need(WATCHES, self.follows)
            row = Watched(seq, self.plan, at, self.due, old.memory, old.digest, old.snapshot)
        state.add(WATCHES, row)

    def place(self, reader: Reader) -> Place:
        return Place(self.plan.bot, self.plan.conversation)

    def text_indexes(self, reader: Reader) -> tuple[str, ...]:
        """The text of a watch from YAML is a setting, and is not erased."""
        return () if self.plan.name else (text_index(self.plan.bot, self.plan.conversation),)

    def outlives_retention(self, reader: Reader, seq: int) -> bool:
        """An active watch needs its text, and erases it when it ends."""
        return bool(self.plan.name) or reader.need(WATCHES, seq).state == "active"


class WatchFact(Fact, frozen=True):
    watch: int

    def place(self, reader: Reader) -> Place:
        plan = reader.need(WATCHES, self.watch).plan
        return Place(plan.bot, plan.conversation)

    def usual_cause(self) -> int:
        return self.watch


class WatchLooked(WatchFact, frozen=True, tag="watch_looked"):
    """A look succeeded. Text: what it saw, if that has a new `digest` and is not a feed.

    `entries` are hashes of a feed's new entries, and `sources` are what the change became.
    """

    text_owner = "conversation"

    next_due: float
    digest: str = ""
    entries: tuple[str, ...] = ()
    sources: tuple[int, ...] = ()

    def apply(self, state: State, seq: int, at: float) -> None:
        row = state.need(WATCHES, self.watch)
        if self.digest:
            state.link(snapshots_index(row), seq)
        for key in self.entries:
            state.add(SEEN_ENTRIES, SeenEntry(entry_id(row, key)))
        for source in self.sources:
            state.link(CHANGES_INDEX, source)
        state.update(
            WATCHES,
            row,
            due=self.next_due,
            digest=self.digest or row.digest,
            snapshot=seq if self.digest else row.snapshot,
            changed_at=at if self.sources else row.changed_at,
            made=self.sources[-1] if self.sources else row.made,
            failures=0,
            failure=0,
        )


class WatchFailed(WatchFact, frozen=True, tag="watch_failed"):
    """A look failed. Text: the cause."""

    text_owner = "conversation"

    next_due: float

    def apply(self, state: State, seq: int, at: float) -> None:
        row = state.need(WATCHES, self.watch)
        state.update(WATCHES, row, due=self.next_due, failures=row.failures + 1, failure=seq)


class WatchEnded(WatchFact, frozen=True, tag="watch_ended"):
    state: WatchState
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(WATCHES, state.need(WATCHES, self.watch), state=self.state)
