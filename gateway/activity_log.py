"""A log line for what an operator follows, read from the journal after it is written.

A line has ids and the product's own words. A record's text is never in one.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from ..core.alerts.facts import AlertCleared, AlertOpened
from ..core.alerts.rows import ALERTS
from ..core.approvals.facts import ApprovalAsked, ApprovalSettled
from ..core.approvals.rows import APPROVALS
from ..core.bots.facts import PauseSet
from ..core.budgets.facts import BudgetSpent
from ..core.errors import Mistake
from ..core.kernel import ids
from ..core.kernel.reader import Reader
from ..core.kernel.record import Fact, Record
from ..core.sources.facts import ChainStopped
from ..core.turns.facts import TurnContinued, TurnEnded, TurnHeld, TurnResumed, TurnStarted
from ..core.turns.tables import TURNS
from .site import Site

log = logging.getLogger("wakeful.journal")

# The log waits this long, so that under load one read covers many commits and delays no answer.
GATHER_SECONDS = 0.05
TOLD = {
    *(TurnStarted, TurnHeld, TurnContinued, TurnResumed, TurnEnded),
    *(ApprovalAsked, ApprovalSettled, BudgetSpent, ChainStopped, PauseSet),
    *(AlertOpened, AlertCleared),
}


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    chronicle = _ActivityLog(site)
    task = asyncio.create_task(chronicle.follow())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.to_thread(chronicle.catch_up)


class _ActivityLog:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._seq = site.actors.started_after_seq
        self._reading = threading.Lock()

    async def follow(self) -> None:
        while True:
            with self._site.event_bus.commit_event() as commit_event:
                if self._seq >= self._site.actors.progress.seq:
                    await commit_event.wait()
            await asyncio.sleep(GATHER_SECONDS)
            if not self._skip_untold():
                # In a thread, so that a slow reader of the log holds up no request.
                await asyncio.to_thread(self.catch_up)

    def _skip_untold(self) -> bool:
        """Passes the records in memory that get no line. True if that leaves none to read."""
        recent = self._site.actors.progress.recent
        while recent.since <= self._seq < recent.last_seq():
            if any(_told(records := recent.records(self._seq))):
                break
            self._seq += len(records)
        return self._seq >= recent.last_seq()

    def catch_up(self) -> None:
        progress = self._site.actors.progress
        with self._reading:
            durable = progress.seq
            try:
                while self._seq < durable:
                    records = progress.recent.records(self._seq)
                    for record in _told(records):
                        _tell(self._site.disk, record)
                    self._seq += len(records)
            except Mistake as mistake:
                log.error("seq %d to %d are not all logged: %s", self._seq + 1, durable, mistake)
                self._seq = durable


def _told(records: list[Record]) -> Iterator[Record]:
    told = (it for it in records if type(it.fact) in TOLD)
    if log.isEnabledFor(logging.INFO):
        return told
    return (it for it in told if not _is_routine(it.fact))


def _is_routine(fact: Fact) -> bool:
    return isinstance(fact, TurnStarted) or (
        isinstance(fact, TurnEnded) and fact.state == "succeeded"
    )


def _tell(reader: Reader, record: Record) -> None:
    level = logging.INFO
    fields: dict[str, object]
    match fact := record.fact:
        case TurnStarted():
            message, fields = "turn started", _turn(reader, record.seq)
            fields["woke_by"] = ids.optional(ids.SOURCE, fact.woke_by[0] if fact.woke_by else 0)
        case TurnHeld():
            message, fields = "turn held", _turn(reader, fact.turn) | {"hold": fact.hold}
            level = logging.WARNING if fact.hold in ("provider", "budget") else level
        case TurnContinued():
            message, fields = "turn continued", _turn(reader, fact.turn)
        case TurnResumed():
            level, message, fields = logging.WARNING, "turn resumed", _turn(reader, fact.turn)
        case TurnEnded():
            turn = reader.need(TURNS, fact.turn)
            message, fields = f"turn {fact.state}", _turn(reader, fact.turn)
            fields |= {"steps": turn.steps, "seconds": round(record.at - turn.started_at, 3)}
            level = logging.ERROR if fact.state == "failed" else level
        case ApprovalAsked():
            message, fields = "approval asked", _approval(reader, record.seq)
        case ApprovalSettled():
            message, fields = f"approval {fact.state}", _approval(reader, fact.approval)
        case BudgetSpent():
            level, message, fields = logging.WARNING, "budget spent", {"bot": fact.bot}
        case ChainStopped():
            level, message = logging.WARNING, "chain stopped"
            fields = {"bot": fact.bot, "sources": len(fact.sources)}
        case AlertOpened():
            level, message, fields = logging.WARNING, "alert opened", {"cause": fact.key}
        case AlertCleared():
            message, fields = "alert cleared", {"cause": reader.need(ALERTS, fact.alert).cause}
        case PauseSet():
            message, fields = "paused" if fact.paused else "resumed", {"bot": fact.bot or None}
        case _:
            return
    shown = {name: value for name, value in fields.items() if value is not None}
    log.log(level, message, extra={"at": record.at, "fields": shown | {"seq": record.seq}})


def _turn(reader: Reader, id: int) -> dict[str, object]:
    turn = reader.need(TURNS, id)
    assignment = ids.optional(ids.ASSIGNMENT, turn.assignment)
    return {"bot": turn.bot, "turn": ids.public(ids.TURN, id), "assignment": assignment}


def _approval(reader: Reader, id: int) -> dict[str, object]:
    approval = reader.need(APPROVALS, id)
    own = {"approval": ids.public(ids.APPROVAL, id), "tool": approval.tool}
    return _turn(reader, approval.turn) | own
