"""Needs you: all that waits for a person."""

from functools import cached_property

from msgspec import Struct

from ...core import ids
from ...core.status import BotView
from ...core.tables import (
    APPROVALS,
    SOURCES,
    TURNS,
    approvals_index,
    host_row,
    sources_index,
)
from ...core.views import ApprovalView, SourceView, show_approval, show_source
from .visit import Screen, Visit, page

# Of each kind. They are the oldest, so that a new one never moves a button under the pointer.
SHOWN = 20
COUNTED = 100


class Asked(Struct, frozen=True):
    approval: ApprovalView
    title: str
    trusted: bool


class Broken(Struct, frozen=True):
    source: SourceView
    reason: str


class Needs:
    """Every page shows the count, so that reads little more than indexes."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._view = visit.view

    @cached_property
    def count(self) -> int:
        return len(self._approval_ids) + len(self._broken_ids) + len(self.held)

    @property
    def label(self) -> str:
        return str(self.count) if self.count < COUNTED else f"{COUNTED - 1}+"

    @property
    def has_more(self) -> bool:
        return max(map(len, (self._approval_ids, self._broken_ids))) > SHOWN

    @property
    def is_host_paused(self) -> bool:
        return host_row(self._view).paused

    @cached_property
    def held(self) -> list[BotView]:
        states = ("held",) if self.is_host_paused else ("held", "paused")
        return [bot for bot in self._visit.bots if bot.state in states]

    def stuck_turn(self, bot: str) -> str | None:
        """The id of a Turn of that bot that waits for its provider."""
        stuck = (it.id for it in self._visit.live_turns if it.bot == bot and it.hold == "provider")
        return ids.optional(ids.TURN, next(stuck, 0))

    @cached_property
    def _approval_ids(self) -> list[int]:
        return self._view.scan(approvals_index("pending"), limit=COUNTED)

    @cached_property
    def _broken_ids(self) -> list[int]:
        indexes = [sources_index(bot.name, "needs_repair") for bot in self._visit.bots]
        return self._view.scan_all(indexes, limit=COUNTED)

    def approvals(self) -> list[Asked]:
        return [self._asked(id) for id in self._approval_ids[:SHOWN]]

    def approval(self, public_id: str) -> Asked:
        return self._asked(ids.parse(ids.APPROVAL, public_id))

    def _asked(self, id: int) -> Asked:
        view = self._view
        row = view.need(APPROVALS, id)
        trusted = view.need(TURNS, row.turn).trusted
        return Asked(show_approval(view, row), view.text(row.assignment), trusted)

    def broken(self) -> list[Broken]:
        view, found = self._view, []
        for id in self._broken_ids[:SHOWN]:
            source = view.need(SOURCES, id)
            turn = view.get(TURNS, source.turn)
            reason = (
                f"Turn {turn.number} {turn.state}: {view.text(turn.reason)}"
                if turn and turn.reason
                else "A chain of Turns reached its bound before this was read."
            )
            found.append(Broken(show_source(view, source), reason))
        return found


@page("/")
def needs_you(visit: Visit) -> Screen:
    return Screen("needs.html")
