"""The event stream: Server-Sent Events that follow the journal, and resume from any `seq`."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct, json
from msgspec.structs import replace

from ...actors.event_bus import Draft
from ...core.approvals.facts import ApprovalAsked, ApprovalSettled
from ...core.approvals.rows import APPROVALS
from ...core.approvals.views import ApprovalView, show_approval
from ...core.assignments.facts import AssignmentCreated, AssignmentStopped, RequestSent
from ...core.assignments.rows import ASSIGNMENTS
from ...core.assignments.views import AssignmentView, show_assignment
from ...core.bots.facts import PauseSet
from ...core.conversations.facts import MessageSent
from ...core.conversations.views import MessageView, show_message
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.reader import Disk
from ...core.kernel.record import Record
from ...core.people.reads import shown
from ...core.people.rights import Rights, rights_through
from ...core.sources.facts import SourceAdmitted
from ...core.sources.files import records_without_bytes
from ...core.sources.tables import SOURCES
from ...core.sources.views import SourceView, show_source
from ...core.tickets.facts import TagDeleted, TagNamed, TicketCreated, TicketFact
from ...core.transcripts.facts import HarvestShown
from ...core.turns.effects import TryFailed
from ...core.turns.facts import TurnContinued, TurnEnded, TurnHeld, TurnStarted
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ...core.turns.views import TurnView, show_turn
from ..access import admit_to, needed_for_route
from ..site import SITE, Closing, Site
from .routing import Query, parse_query

KEEP_ALIVE_SECONDS = 15
# These bound one write, and so both the loop's work for it and what a slow reader leaves in memory.
RECORDS_AT_ONCE = 200
BYTES_AT_ONCE = 256 << 10
MAX_UNSENT_DRAFTS = 10_000
# This is never sent in the middle of a commit, so a reader that sees it has seen whole commits.
CAUGHT_UP = b": caught up\n\n"


class Following(Query, frozen=True):
    after: Annotated[int, Meta(ge=0, le=2**62, description="A `seq`. Default: now.")] | None = None
    bot: str | None = None


class Event(Struct, frozen=True, omit_defaults=True):
    """A Fact, with the thing that it is about as that is when the event is sent."""

    seq: int
    type: str
    bot: str | None = None
    source: SourceView | None = None
    message: MessageView | None = None
    turn: TurnView | None = None
    assignment: AssignmentView | None = None
    approval: ApprovalView | None = None


class Passing(Struct, frozen=True):
    """A `draft` or a `try_failed`. Neither is journaled, so neither has a `seq`."""

    type: str
    bot: str
    conversation: str
    turn_id: str
    assignment_id: str | None
    text: str
    # The first piece of an answer, or the first failed try of a step.
    starts: bool


def event_of(reader: Disk, record: Record) -> Event:
    seq, kind = record.seq, record.type
    match fact := record.fact:
        case SourceAdmitted():
            source = show_source(reader, reader.need(SOURCES, seq))
            return Event(seq, kind, source.bot, source=source)
        case MessageSent():
            return Event(seq, kind, fact.bot, message=show_message(record))
        case TurnStarted() | HarvestShown() | TurnHeld() | TurnContinued() | TurnEnded():
            turn = show_turn(reader, reader.need(TURNS, getattr(fact, "turn", seq)))
            return Event(seq, kind, turn.bot, turn=turn)
        case AssignmentCreated() | RequestSent() | AssignmentStopped():
            row = reader.need(ASSIGNMENTS, getattr(fact, "assignment", seq))
            return Event(seq, kind, row.bot, assignment=show_assignment(reader, row))
        case ApprovalAsked() | ApprovalSettled():
            approval = show_approval(reader, reader.need(APPROVALS, getattr(fact, "approval", seq)))
            return Event(seq, kind, approval.bot, approval=approval)
    return Event(seq, kind, reader.place_of(record).bot or None)


def event_for(reader: Disk, rights: Rights, record: Record) -> Event | None:
    """The event as this caller may see it. A type that is not named here is an owner's alone."""
    event = event_of(reader, record)
    if rights.is_owner:
        return event
    for part in "source", "message", "turn", "assignment", "approval":
        if (view := getattr(event, part)) and (visible := shown(rights, view)):
            return replace(event, **{part: visible})
    sees_state = rights.has("states") and (not event.bot or rights.has_bot(event.bot))
    match record.fact:
        case TicketCreated() | TicketFact() | TagNamed() | TagDeleted():
            return Event(event.seq, event.type) if rights.has("read_tickets") else None
        case PauseSet() if sees_state:
            return event
        case TurnStarted() | TurnHeld() | TurnContinued() | TurnEnded() if sees_state:
            # Another's Turn shows only as a change in how the bot stands.
            return Event(event.seq, "bot_changed", event.bot)
    return None


def _may_follow(rights: Rights, passing: Passing) -> bool:
    """Others than an owner see only the drafts of replies to themselves."""
    is_reply = passing.type == "draft" and not passing.assignment_id
    return rights.is_owner or (is_reply and rights.owns(passing.bot, passing.conversation))


async def get_events(request: web.Request) -> web.StreamResponse:
    """Follow what happens, as Server-Sent Events. `Last-Event-ID` or `after` resumes."""
    return await stream(request, [admit_to(request.app[SITE], request, "/v1/events").caller.holder])


async def stream(request: web.Request, holders: Sequence[int]) -> web.StreamResponse:
    """Stream what `holders` may see (see `rights_through`), for as long as they may."""
    site, query = request.app[SITE], parse_query(request, Following)
    rights = _following(site, site.disk, holders)
    if query.bot is not None:
        rights.require_bot(query.bot)
        site.profile(query.bot)
    resume = request.headers.get("Last-Event-ID", "")
    if resume and not (resume.isascii() and resume.isdigit() and len(resume) <= 18):
        raise Refusal("invalid", "Last-Event-ID must be a `seq`")
    last = site.disk.last_seq()
    after = int(resume) if resume else last if query.after is None else query.after
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"} | headers)
    # A Refusal now means that the caller's rights have ended, and so the stream does.
    with suppress(ConnectionError, Refusal):
        await _EventFollower(site, holders, query.bot, min(after, last)).send_all(request, response)
    return response


def _following(site: Site, reader: Disk, holders: Sequence[int]) -> Rights:
    rights = rights_through(reader, holders, site.actors.now())
    rights.require(*needed_for_route("GET", "/v1/events"))
    return rights


class _EventFollower:
    def __init__(self, site: Site, holders: Sequence[int], bot: str | None, after: int) -> None:
        self._site = site
        self._holders = holders
        self._bot = bot
        self._seq = after
        # Unsent drafts and failed tries, each with the `seq` that it must follow.
        self._passing: deque[tuple[int, Passing]] = deque(maxlen=MAX_UNSENT_DRAFTS)
        self._passing_after = 0
        self._is_closing = False

    async def send_all(self, request: web.Request, response: web.StreamResponse) -> None:
        event_bus = self._site.event_bus
        with (
            event_bus.commit_event() as self._commit_event,
            event_bus.listening(Draft, lambda it: self._pass("draft", it.turn, it.text, it.starts)),
            event_bus.listening(
                TryFailed, lambda it: self._pass("try_failed", it.turn, it.message, it.tries == 1)
            ),
            event_bus.listening(Closing, self._close),
        ):
            await response.prepare(request)
            await response.write(_frame(Event(self._seq, "ready"), self._seq))
            while True:
                self._commit_event.clear()
                frames, is_behind = self._frames()
                await response.write(frames if is_behind else frames + CAUGHT_UP)
                if is_behind:
                    await asyncio.sleep(0)
                elif self._is_closing:
                    return
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                            await self._commit_event.wait()

    def _frames(self) -> tuple[bytes, bool]:
        with self._site.disk.snapshot() as reader:
            rights = _following(self._site, reader, self._holders)
            frames = self._due_passing(rights)
            last, size = reader.last_seq(), 0
            until = min(self._seq + RECORDS_AT_ONCE, last)
            for record in records_without_bytes(reader, self._seq, until):
                event, self._seq = event_for(reader, rights, record), record.seq
                if event and (not (self._bot and event.bot) or event.bot == self._bot):
                    frames.append(_frame(event, record.seq))
                    size += len(frames[-1])
                frames += self._due_passing(rights)
                if (size := size + len(record.text)) > BYTES_AT_ONCE:
                    break
        return b"".join(frames), self._seq < last

    def _due_passing(self, rights: Rights) -> list[bytes]:
        """A draft keeps its place: after its Turn's start, before the reply that replaces it."""
        frames = []
        while self._passing and self._passing[0][0] <= self._seq:
            if _may_follow(rights, passing := self._passing.popleft()[1]):
                frames.append(_frame(passing))
        return frames

    def _pass(self, kind: str, turn: Turn, text: str, starts: bool) -> None:
        if self._bot in (None, turn.bot):
            whose = ids.public(ids.TURN, turn.id), ids.optional(ids.ASSIGNMENT, turn.assignment)
            passing = Passing(kind, turn.bot, turn.conversation, *whose, text, starts)
            # An answer's later pieces need only follow its first, which spares a read for each.
            if starts or kind != "draft" or not self._passing_after:
                self._passing_after = self._site.disk.last_seq()
            self._passing.append((self._passing_after, passing))
            self._commit_event.set()

    def _close(self, closing: Closing) -> None:
        self._is_closing = True
        self._commit_event.set()


def _frame(event: Event | Passing, seq: int | None = None) -> bytes:
    return (b"" if seq is None else b"id: %d\n" % seq) + b"data: %b\n\n" % json.encode(event)
