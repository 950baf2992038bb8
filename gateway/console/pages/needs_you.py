"""Needs you: all that waits for a person."""

from functools import cached_property

from msgspec import Struct

from ....core.alerts.rows import ALERTS, alerts_index
from ....core.alerts.views import AlertView, show_alert
from ....core.approvals.rows import APPROVALS, approvals_index
from ....core.approvals.views import ApprovalView, asked_together, show_approval
from ....core.bots.views import BotView
from ....core.kernel import ids
from ....core.lifecycle.rows import host_row
from ....core.merge_requests.rows import MERGE_REQUESTS
from ....core.outbox.rows import DELIVERIES, outbox_index
from ....core.outbox.views import DeliveryView, show_delivery
from ....core.sources.tables import SOURCES, sources_index
from ....core.sources.views import SourceView, show_source
from ....core.tickets.rows import AWAITED_INDEX, DELEGATIONS, QUESTIONS_INDEX, TICKETS
from ....core.tickets.views import AwaitedMerge, TicketView, show_ticket
from ....core.turns.tables import TURNS
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

# This many of each kind are shown, oldest first, so a new one never moves a button being pressed.
SHOWN = 20
COUNTED = 100


class Asked(Struct, frozen=True):
    """One step's approvals. `approval` is the first that waits, or else the first of all."""

    approval: ApprovalView
    together: list[ApprovalView]
    title: str
    trusted: bool


class Broken(Struct, frozen=True):
    source: SourceView
    reason: str


class Needs:
    """What waits for a person. Every page shows the count, so counting reads mostly indexes."""

    def __init__(self, context: PageContext) -> None:
        self._context = context
        self._reader = context.reader

    @cached_property
    def _ids(self) -> dict[str, list[int]]:
        indexes = {
            "alerts": [alerts_index("open")],
            "approvals": [approvals_index("pending")],
            "questions": [QUESTIONS_INDEX],
            "awaited": [AWAITED_INDEX],
            "broken": [sources_index(bot.name, "needs_repair") for bot in self._context.bots],
            "undelivered": [outbox_index("failed"), outbox_index("unknown")],
        }
        return {
            kind: self._reader.scan_all(names, limit=COUNTED) for kind, names in indexes.items()
        }

    @property
    def count(self) -> int:
        return sum(map(len, self._ids.values())) + len(self.held)

    @property
    def label(self) -> str:
        return str(self.count) if self.count < COUNTED else f"{COUNTED - 1}+"

    @property
    def has_more(self) -> bool:
        return any(len(found) > SHOWN for found in self._ids.values()) or len(self.held) > SHOWN

    @property
    def is_host_paused(self) -> bool:
        return host_row(self._reader).paused

    @cached_property
    def held(self) -> list[BotView]:
        states = ("held",) if self.is_host_paused else ("held", "paused")
        return [bot for bot in self._context.bots if bot.state in states]

    def stuck_turn(self, bot: str) -> str | None:
        """The id of a Turn of that bot that waits for its provider."""
        stuck = (
            it.id for it in self._context.live_turns if it.bot == bot and it.hold == "provider"
        )
        return ids.optional(ids.TURN, next(stuck, 0))

    def alerts(self) -> list[AlertView]:
        reader, found = self._reader, self._ids["alerts"][:SHOWN]
        return [show_alert(reader, reader.need(ALERTS, id)) for id in found]

    def approvals(self) -> list[Asked]:
        rows = (self._reader.need(APPROVALS, id) for id in self._ids["approvals"][:SHOWN])
        return [self._asked(id) for id in dict.fromkeys(it.first or it.id for it in rows)]

    def approval(self, public_id: str) -> Asked:
        return self._asked(ids.parse(ids.APPROVAL, public_id))

    def _asked(self, id: int) -> Asked:
        reader = self._reader
        row = reader.need(APPROVALS, id)
        trusted = reader.need(TURNS, row.turn).trusted
        together = [show_approval(reader, it) for it in asked_together(reader, row)]
        first = next((it for it in together if it.state == "pending"), together[0])
        title = reader.text(row.assignment) if row.assignment else ""
        return Asked(first, together, title, trusted)

    def questions(self) -> list[TicketView]:
        asking = self._ids["questions"][:SHOWN]
        return [self._ticket(self._reader.need(DELEGATIONS, id).ticket) for id in asking]

    def awaited(self) -> list[TicketView]:
        return [self._ticket(id) for id in self._ids["awaited"][:SHOWN]]

    def awaited_diff(self, awaited: AwaitedMerge) -> str:
        merge = self._reader.find(MERGE_REQUESTS, awaited.merge_request_id)
        if merge.commit != awaited.commit:
            return "The coder has moved on from this commit. Its next one will be asked about."
        return self._reader.text(merge.diff)

    def _ticket(self, id: int) -> TicketView:
        return show_ticket(self._reader, self._reader.need(TICKETS, id))

    def broken(self) -> list[Broken]:
        reader, found = self._reader, []
        for id in self._ids["broken"][:SHOWN]:
            source = reader.need(SOURCES, id)
            turn = reader.get(TURNS, source.turn)
            reason = (
                f"Turn {turn.number} {turn.state}: {reader.text(turn.reason)}"
                if turn and turn.reason
                else "A chain of Turns reached its bound before this was read."
            )
            found.append(Broken(show_source(reader, source), reason))
        return found

    def undelivered(self) -> list[DeliveryView]:
        reader, found = self._reader, self._ids["undelivered"][:SHOWN]
        return [show_delivery(reader, reader.need(DELIVERIES, id)) for id in found]


@PAGES.at("/")
def needs_you(context: PageContext) -> Screen:
    return Screen("needs.html")
