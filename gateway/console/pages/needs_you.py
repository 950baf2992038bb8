"""Needs you: all that waits for a person."""

from functools import cached_property

from msgspec import Struct

from ....core.alerts.connections import UNDELIVERED
from ....core.alerts.failed_work import FAILED, REFUSED
from ....core.alerts.held_work import CREDIT, GONE, OUTAGE
from ....core.alerts.rows import ALERTS, Alert, alerts_index
from ....core.alerts.views import AlertView, show_alert
from ....core.approvals.rows import APPROVALS, approvals_index
from ....core.approvals.views import ApprovalView, asked_together, show_approval
from ....core.bots.views import BotView
from ....core.budgets.rules import BUDGET
from ....core.kernel import ids
from ....core.lifecycle.rows import host_row
from ....core.merge_requests.rows import MERGE_REQUESTS
from ....core.outbox.rows import DELIVERIES, outbox_index
from ....core.outbox.views import DeliveryView, show_delivery
from ....core.sources.tables import SOURCES, sources_index
from ....core.sources.views import SourceView, show_source
from ....core.tickets.rows import AWAITED_INDEX, DELEGATIONS, QUESTIONS_INDEX, TICKETS
from ....core.tickets.views import AwaitedMerge, TicketView, show_ticket
from ....core.turns.retrying import left_broken
from ....core.turns.tables import TURNS
from ....core.turns.views import TurnView, show_turn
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
    """The Sources that one Turn left in need of repair, those that woke it first."""

    turn: TurnView | None
    sources: list[SourceView]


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
        """One for each cause: what an Alert speaks for is not counted again."""
        kinds = "alerts", "approvals", "questions", "awaited"
        unspoken = len(self._unspoken_repairs()) + len(self._unspoken_deliveries())
        listed = sum(len(self._ids[kind]) for kind in kinds)
        return listed + unspoken + len(self.paused_or_held) + self.is_host_paused

    @cached_property
    def _alerts(self) -> list[Alert]:
        return [self._reader.need(ALERTS, id) for id in self._ids["alerts"]]

    def _bots_under(self, *causes: str) -> set[str]:
        return {it.bot for it in self._alerts if it.cause.startswith(causes)}

    def _unspoken_repairs(self) -> set[int]:
        """The Turns, or Sources with none, whose need of repair has raised no Alert."""
        spoken, is_refused = self._bots_under(FAILED), bool(self._bots_under(REFUSED))
        found = set()
        for source in (self._reader.need(SOURCES, id) for id in self._ids["broken"]):
            turn = self._reader.get(TURNS, source.turn)
            # A model's refusal is one Alert, for all the bots that meet it.
            has_alert = source.origin.bot in spoken or is_refused
            if not has_alert or (turn and turn.state == "stopped"):
                found.add(source.turn or source.id)
        return found

    def _unspoken_deliveries(self) -> list[int]:
        spoken, reader = self._bots_under(UNDELIVERED), self._reader
        return [
            it for it in self._ids["undelivered"] if reader.need(DELIVERIES, it).bot not in spoken
        ]

    @property
    def gone(self) -> list[str]:
        return sorted(self._bots_under(GONE))

    @property
    def label(self) -> str:
        return str(self.count) if self.count < COUNTED else f"{COUNTED - 1}+"

    @property
    def has_more(self) -> bool:
        return (
            any(len(found) > SHOWN for found in self._ids.values())
            or len(self.paused_or_held) > SHOWN
        )

    @property
    def is_host_paused(self) -> bool:
        return host_row(self._reader).paused

    @cached_property
    def paused_or_held(self) -> list[BotView]:
        """The bots that do not work, and that no Alert speaks for."""
        causes = {it.cause for it in self._alerts}
        has_outage = bool(self._bots_under(OUTAGE, CREDIT))

        def has_alert(bot: str) -> bool:
            if self._context.limit(bot).is_spent:
                return BUDGET in causes or BUDGET + bot in causes
            return has_outage

        return [
            it
            for it in self._context.bots
            if (it.state == "paused" and not self.is_host_paused)
            or (it.state == "held" and not has_alert(it.name))
        ]

    def stuck_turn(self, bot: str) -> TurnView | None:
        """A Turn of that bot that waits for its provider."""
        stuck = (it for it in self._context.stuck_turns if it.bot == bot)
        return next((show_turn(self._reader, it) for it in stuck), None)

    def alerts(self) -> list[AlertView]:
        return [show_alert(self._reader, it) for it in self._alerts[:SHOWN]]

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
        reader, found = self._reader, dict[int, Broken]()
        for source in (reader.need(SOURCES, id) for id in self._ids["broken"][:SHOWN]):
            turn = reader.get(TURNS, source.turn)
            if not turn or source.id not in (left := left_broken(reader, turn)):
                found[source.id] = Broken(None, [show_source(reader, source)])
            elif turn.id not in found:
                left.sort(key=turn.woke_by.__contains__, reverse=True)
                sources = [show_source(reader, reader.need(SOURCES, id)) for id in left]
                found[turn.id] = Broken(show_turn(reader, turn), sources)
        return list(found.values())

    def undelivered(self) -> list[DeliveryView]:
        reader, found = self._reader, self._ids["undelivered"][:SHOWN]
        return [show_delivery(reader, reader.need(DELIVERIES, id)) for id in found]


@PAGES.at("/")
def needs_you(context: PageContext) -> Screen:
    return Screen("needs.html")


@PAGES.at("/alerts")
def cleared_alerts(context: PageContext) -> Screen:
    reader, window = context.reader, context.window([alerts_index("cleared")], SHOWN)
    cleared = [show_alert(reader, reader.need(ALERTS, id)) for id in window.ids]
    return Screen("alerts.html", alerts=cleared, older=window.older)
