"""Why something happened: its chain of causes, from the thing itself back to the first."""

from datetime import datetime
from functools import partial

from msgspec import Struct, json, structs

from ..core.alerts.facts import AlertFact, AlertOpened
from ..core.approvals.facts import ApprovalAsked
from ..core.assignments.facts import AssignmentCreated, RequestSent
from ..core.conversations.facts import MessageSent
from ..core.kernel import ids
from ..core.kernel.reader import Disk, Reader
from ..core.kernel.record import Record
from ..core.kernel.times import moment
from ..core.kernel.vocabulary import Wake
from ..core.schedules.facts import ScheduleSet
from ..core.schedules.rows import SchedulePlan
from ..core.settings.home import Home
from ..core.sources.facts import SourceAdmitted
from ..core.sources.rows import Origin
from ..core.sources.tables import SOURCES
from ..core.tickets.facts import DelegationUpdated, TicketDelegated, TicketFact
from ..core.tickets.rows import Account
from ..core.tickets.vocabulary import TICKET
from ..core.turns.facts import TurnEnded, TurnHeld, TurnStarted
from ..core.watches.facts import WatchSet
from ..core.watches.rows import WatchPlan, Wording
from .facts import brief, excerpt, find_record, id_of
from .standing import Standing, standing_of

MAX_STEPS = 200
MAX_WAKERS = 100


class Waker(Struct, frozen=True):
    """A Source that woke a Turn. One that a person retried wakes it whatever its class."""

    id: str
    rule: str
    wake: Wake
    retried: bool


class Step(Struct, frozen=True):
    """One Fact of the chain. `id` is that of what it made; `text` is the start of its text."""

    seq: int
    id: str | None
    type: str
    at: datetime
    summary: str
    text: str
    # These two are set for a Source.
    rule: str | None = None
    wake: Wake | None = None
    # These are set for an Orchestrator's Turn. The chain goes on with the first waker.
    woke_by: list[Waker] = []
    more_wakers: int = 0


class Why(Struct, frozen=True):
    """The first step is the thing that was asked about, and each is caused by the next."""

    steps: list[Step]
    standing: Standing | None
    # The `seq` to ask about for the rest of a chain that is too long.
    goes_on_at: int | None


def why(reader: Disk, id: str, home: Home | None = None, now: float | None = None) -> Why:
    """`id` is a public id or a `seq`. With the home, it can tell a spent budget sooner."""
    chain = chain_of(reader, id)
    return Why(chain.steps, standing_of(reader, chain.steps[0].seq, home, now), chain.goes_on_at)


def chain_of(reader: Disk, id: str) -> Why:
    """The causes without the standing, which can take a read of every pending Source."""
    record = find_record(reader, id)
    steps = [_step(reader, record)]
    while record.cause and len(steps) < MAX_STEPS:
        record = reader.record(record.cause)
        steps.append(_step(reader, record))
    return Why(steps, None, record.cause or None)


def _step(reader: Reader, record: Record) -> Step:
    fact = record.fact
    step = partial(
        Step,
        seq=record.seq,
        id=id_of(reader, record),
        type=record.type,
        at=moment(record.at),
        summary=_summary(record),
        text=excerpt(structs.replace(record, text=_in_words(record))),
    )
    if isinstance(fact, SourceAdmitted):
        return step(rule=fact.verdict.rule, wake=fact.verdict.wake)
    if isinstance(fact, TurnStarted):
        wakers = [_waker(reader, id, record.seq) for id in fact.woke_by[:MAX_WAKERS]]
        return step(woke_by=wakers, more_wakers=len(fact.woke_by) - len(wakers))
    return step()


def _waker(reader: Reader, id: int, turn: int) -> Waker:
    source = reader.need(SOURCES, id)
    verdict = source.verdict
    retried = source.retried and source.turn == turn
    return Waker(ids.public(ids.SOURCE, id), verdict.rule, verdict.wake, retried)


def _summary(record: Record) -> str:
    match fact := record.fact:
        case SourceAdmitted():
            route = f", routed to {fact.verdict.route}" if fact.verdict.route else ""
            return _source(fact.origin) + route
        case TurnStarted():
            who = ids.optional(ids.ASSIGNMENT, fact.assignment) or fact.bot
            late = ", late" if fact.late else ""
            return f"Turn {fact.number} of {who} in {fact.conversation}{late}"
        case MessageSent():
            who = fact.bot if fact.author == "bot" else "the Host"
            return f"message from {who} in {fact.conversation}"
        case RequestSent():
            return f"request from {fact.sender} to {ids.public(ids.ASSIGNMENT, fact.assignment)}"
        case AssignmentCreated():
            return f"Assignment of {fact.bot} in {fact.conversation}"
        case ApprovalAsked():
            return f"approval of a call to {fact.tool}"
        case ScheduleSet():
            return _planned("schedule", fact.plan)
        case WatchSet():
            return _planned("watch", fact.plan)
        case TurnEnded():
            return f"{ids.public(ids.TURN, fact.turn)} ended as {fact.state}"
        case TurnHeld():
            return f"{ids.public(ids.TURN, fact.turn)} was held ({fact.hold})"
        case AlertOpened():
            return "an Alert opened"
        case AlertFact():
            return f"an Alert was {record.type.removeprefix('alert_')}"
        case TicketDelegated():
            ticket = ids.public(TICKET, fact.ticket)
            return f"{fact.by.name} delegated {ticket} to {fact.bot or fact.person}"
        case TicketFact():
            what = record.type.replace("_", " ")
            return f"{what} by {fact.by.name}, on {ids.public(TICKET, fact.ticket)}"
    return f"{record.type.replace('_', ' ')} {brief(fact)}".strip()


def _planned(noun: str, plan: SchedulePlan | WatchPlan) -> str:
    timing, when = plan.timing, "once"
    if timing.cron:
        when = f"at {timing.cron} {timing.timezone}"
    elif timing.every_seconds:
        when = f"every {timing.every_seconds:.10g} s"
    about = ", ".join(filter(None, (plan.name, when)))
    return f"a {noun} was set for {plan.bot} in {plan.conversation} ({about})"


def _in_words(record: Record) -> str:
    """The record's text, or what it says if it is stored as JSON."""
    match record.fact if record.text else None:
        case WatchSet(plan=plan):
            wording = json.decode(record.text, type=Wording)
            return f"{plan.kind} {wording.target}: {wording.text}"
        case DelegationUpdated():
            return " ".join(filter(None, structs.astuple(json.decode(record.text, type=Account))))
    return record.text


def _source(origin: Origin) -> str:
    noun = origin.kind.title() if origin.kind in ("report", "notice") else origin.kind
    what = " ".join(filter(None, (noun, origin.topic, origin.status)))
    sender = ids.optional(ids.ASSIGNMENT, origin.assignment) or origin.sender
    return f"{what} from {sender} to {origin.bot} in {origin.conversation}"
