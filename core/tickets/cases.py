"""Ticket rules 3, 9 and 10: a ticket's text, case, condition, tags, relations and comments."""

from msgspec import field

from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.record import Record
from ..kernel.world import World
from ..turns.tables import TURNS
from . import facts
from .approval_condition import Unapproved, commits_to_approve
from .notifications import wake, wake_delegate
from .operation import TicketOperation
from .rows import DELEGATIONS, TICKETS, Ticket
from .search_index import hashes_of, words_in
from .tags import find_tag
from .validation import bounded, compare, one_line, required
from .views import TicketEventView, TicketView, show_event, show_ticket, tags_on, title_and_body
from .vocabulary import TAG, TICKET, Condition, Reason, Relation, conversation_of, ticket_in

MAX_TITLE_CHARACTERS = 300
MAX_TAGS = 50
MAX_RELATIONS = 1000


def _as_seen(world: World, id: str, expected_version: int) -> Ticket:
    ticket = world.find(TICKETS, id)
    compare(id, ticket.version, expected_version, lambda: show_ticket(world, ticket))
    return ticket


def _record(world: World, fact: facts.TicketFact, text: str = "") -> int:
    return world.emit(fact, text, fact.by.turn)


def _now(world: World, id: int) -> TicketView:
    return show_ticket(world, world.need(TICKETS, id))


def _text_of(title: str, body: str) -> str:
    return f"{one_line('a title', title, MAX_TITLE_CHARACTERS)}\n{bounded('a body', body)}"


class CreateTicket(TicketOperation, frozen=True):
    """Open a ticket. It wakes no one."""

    title: str
    body: str | None = None

    def carry_out(self, world: World) -> TicketView:
        text = _text_of(self.title, self.body or "")
        created = facts.TicketCreated(self.by, hashes_of(words_in(text)))
        return _now(world, world.emit(created, text, self.by.turn))

    def keyed_input(self) -> dict[str, object]:
        return super().keyed_input() | {"body": self.body or ""}


class EditTicket(TicketOperation, frozen=True):
    """Change a ticket's title or body.

    What is None stays as it is.
    """

    id: str
    expected_version: int
    title: str | None = None
    body: str | None = None

    def carry_out(self, world: World) -> TicketView:
        ticket = _as_seen(world, self.id, self.expected_version)
        if self.title is None and self.body is None:
            raise Refusal("invalid", "give a new title, a new body or both")
        title, body = title_and_body(world, ticket)
        text = _text_of(
            title if self.title is None else self.title, body if self.body is None else self.body
        )
        old, new = words_in(world.record(ticket.text).text), words_in(text)
        edited = facts.TicketEdited(ticket.id, self.by, hashes_of(old - new), hashes_of(new))
        _record(world, edited, text)
        return _now(world, ticket.id)

    def keyed_input(self) -> dict[str, object]:
        given = super().keyed_input()
        return {name: given[name] for name in ("id", "title", "body", "expected_version", "by")}


class CloseTicket(TicketOperation, frozen=True):
    """Close a case, or correct its closure."""

    id: str
    reason: Reason
    explanation: str
    expected_version: int

    def carry_out(self, world: World) -> TicketView:
        ticket = _as_seen(world, self.id, self.expected_version)
        explanation = required("an explanation", self.explanation)
        if self.by.bot and ticket.condition == "required":
            raise Unapproved(ticket.id)
        seq = _record(world, facts.TicketClosed(ticket.id, self.by, self.reason), explanation)
        news = f"{ids.public(TICKET, ticket.id)}, which blocks it, was closed as {self.reason}."
        for relation, other in () if ticket.reason else ticket.relations:
            if relation == "blocks" and not world.need(TICKETS, other).reason:
                wake_delegate(world, other, "ticket.unblocked", news, "", self.by, seq)
        return _now(world, ticket.id)


class ReopenTicket(TicketOperation, frozen=True):
    """Reopen a case."""

    id: str
    expected_version: int

    def carry_out(self, world: World) -> TicketView:
        ticket = _as_seen(world, self.id, self.expected_version)
        if not ticket.reason:
            raise Refusal("conflict", f"{self.id} is already open")
        _record(world, facts.TicketReopened(ticket.id, self.by))
        return _now(world, ticket.id)


class SetCondition(TicketOperation, frozen=True):
    """Require a person's approval before a bot closes or merges, give it, or lift it."""

    id: str
    state: Condition
    expected_version: int
    # With `met`: the commit that was seen, or a prefix of it.
    commit: str | None = None

    def carry_out(self, world: World) -> TicketView:
        if self.by.bot:
            raise Refusal("forbidden", "only a person sets an approval condition")
        ticket = _as_seen(world, self.id, self.expected_version)
        if self.commit and self.state != "met":
            raise Refusal("invalid", "a commit goes with `met`")
        commits = commits_to_approve(world, ticket, self.commit) if self.state == "met" else ()
        seq = _record(world, facts.ConditionSet(ticket.id, self.by, self.state, commits))
        if ticket.waiter and self.state != "required":
            self._wake(world, ticket, ticket.waiter, seq)
        return _now(world, ticket.id)

    def keyed_input(self) -> dict[str, object]:
        given = super().keyed_input()
        if not self.commit:
            del given["commit"]
        return given

    def _wake(self, world: World, ticket: Ticket, waiter: Caller, seq: int) -> None:
        topic, where = "ticket.approved", (waiter.bot, waiter.conversation)
        news = f"its approval condition is now `{self.state}`, so your close or merge can go ahead."
        current = world.get(DELEGATIONS, ticket.delegation)
        if waiter.conversation != conversation_of(ticket.id):
            text = f"Ticket {ids.public(TICKET, ticket.id)} (version {ticket.version + 1}): {news}"
            wake(world, ticket.id, where, topic, text, self.by, seq)
        elif current and current.bot == waiter.bot:
            wake_delegate(world, ticket.id, topic, news, "", self.by, seq)


class SetTags(TicketOperation, frozen=True):
    """Replace a ticket's tags."""

    id: str
    tag_ids: tuple[str, ...]
    expected_tag_ids: tuple[str, ...]

    def carry_out(self, world: World) -> TicketView:
        ticket = world.find(TICKETS, self.id)
        if {ids.public(TAG, tag.id) for tag in tags_on(world, ticket)} != {*self.expected_tag_ids}:
            message = f"the tags of {self.id} are not those that you saw; read it again"
            raise Refusal("stale", message, show_ticket(world, ticket))
        if len(wanted := set(self.tag_ids)) > MAX_TAGS:
            raise Refusal("invalid", f"a ticket has at most {MAX_TAGS} tags")
        tags = tuple(sorted({find_tag(world, id).id for id in sorted(wanted)}))
        _record(world, facts.TicketTagged(ticket.id, self.by, tags))
        return _now(world, ticket.id)


class RelateTickets(TicketOperation, frozen=True):
    """Add or remove a relation to another ticket."""

    id: str
    relation: Relation
    other_id: str = field(name="ticket_id")
    expected_version: int
    remove: bool = False

    def carry_out(self, world: World) -> TicketView:
        ticket = _as_seen(world, self.id, self.expected_version)
        other = world.find(TICKETS, self.other_id)
        if other.id == ticket.id:
            raise Refusal("invalid", "a ticket cannot be related to itself")
        if ((self.relation, other.id) in ticket.relations) != self.remove:
            has = "does not have" if self.remove else "already has"
            raise Refusal("conflict", f"{self.id} {has} `{self.relation} {self.other_id}`")
        if not self.remove and max(len(ticket.relations), len(other.relations)) >= MAX_RELATIONS:
            raise Refusal("conflict", f"a ticket has at most {MAX_RELATIONS} relations")
        related = facts.TicketsRelated(ticket.id, self.by, self.relation, other.id, self.remove)
        _record(world, related)
        return _now(world, ticket.id)


class CommentOnTicket(TicketOperation, frozen=True):
    """Comment on a ticket. It wakes the delegate."""

    id: str
    text: str

    def carry_out(self, world: World) -> TicketEventView:
        ticket, text = world.find(TICKETS, self.id), required("a comment", self.text)
        seq = _record(world, facts.TicketCommented(ticket.id, self.by), text)
        if not self.by.bot:
            news = f"{self.by.name} commented."
            wake_delegate(world, ticket.id, "ticket.commented", news, text, self.by, seq)
        return show_event(world, ticket.id, seq)


def comment_with_message(world: World, record: Record, sent: MessageSent) -> None:
    """What a bot says in a ticket's Conversation is a comment."""
    id = ticket_in(sent.conversation) if sent.author == "bot" and sent.turn else 0
    if id and world.get(TICKETS, id):
        by = Caller.of(world.need(TURNS, sent.turn))
        world.emit(facts.TicketCommented(id, by, record.seq), cause=record.seq)
