"""Facts about tickets, tags and Delegations."""

from typing import Any

from msgspec.structs import replace

from ..kernel.caller import Caller
from ..kernel.record import Fact
from ..kernel.state import State
from .rows import (
    BINDINGS,
    DELEGATIONS,
    TAG_NAMES,
    TAGS,
    TICKETS,
    Binding,
    Delegation,
    Pointer,
    Tag,
    Ticket,
    comments_index,
    delegations_index,
    history_index,
    texts_index,
)
from .search_index import facets_of, post, take_number, word_terms
from .vocabulary import MIRRORED, Condition, Reason, Relation, Status


class TicketCreated(Fact, frozen=True, tag="ticket_created"):
    """Text: the title, a newline and the body. `words` are hashes, for searching."""

    text_owner = "ticket"

    by: Caller
    words: bytes

    def apply(self, state: State, seq: int, at: float) -> None:
        trusted = self.by.trusted
        ticket = Ticket(
            id=seq,
            number=take_number(state, seq),
            text=seq,
            made_by=self.by,
            created_at=at,
            updated_at=at,
            trusted=trusted,
            all_trusted=trusted,
        )
        state.add(TICKETS, ticket)
        state.link(history_index(seq), seq)
        state.link(texts_index(seq), seq)
        post(state, ticket.number, (), [*facets_of(ticket), *word_terms(self.words)])


class TicketFact(Fact, frozen=True):
    """A line of a ticket's history."""

    text_owner = "ticket"

    ticket: int
    by: Caller

    def apply(self, state: State, seq: int, at: float) -> None:
        old = state.need(TICKETS, self.ticket)
        all_trusted = old.all_trusted and self.by.trusted
        new = replace(self.change(state, old, seq, at), updated_at=at, all_trusted=all_trusted)
        state.put(TICKETS, new)
        state.link(history_index(self.ticket), seq)
        before, after = facets_of(old), facets_of(new)
        post(state, new.number, before - after, after - before)

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        return ticket


def _next_version(ticket: Ticket, **changes: Any) -> Ticket:
    return replace(ticket, version=ticket.version + 1, **changes)


class TicketEdited(TicketFact, frozen=True, tag="ticket_edited"):
    """Text: the title, a newline and the body."""

    words_dropped: bytes
    words_added: bytes

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        post(state, ticket.number, word_terms(self.words_dropped), word_terms(self.words_added))
        state.link(texts_index(ticket.id), seq)
        return _next_version(ticket, text=seq, trusted=ticket.trusted and self.by.trusted)


class TicketClosed(TicketFact, frozen=True, tag="ticket_closed"):
    """Text: the explanation."""

    reason: Reason

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        if ticket.delegation:
            state.update(DELEGATIONS, state.need(DELEGATIONS, ticket.delegation), asks=False)
        return _next_version(ticket, reason=self.reason, closure=seq, waiter=None)


class TicketReopened(TicketFact, frozen=True, tag="ticket_reopened"):
    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        # The approval was for the work that had been done by then.
        condition = "required" if ticket.condition == "met" else ticket.condition
        return _next_version(
            ticket, reason=None, closure=0, condition=condition, approved_commits=()
        )


class ConditionSet(TicketFact, frozen=True, tag="condition_set"):
    """With `met`, `commits` are those that a bot may now merge."""

    state: Condition
    commits: tuple[str, ...] = ()

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        waiter = ticket.waiter if self.state == "required" else None
        approved = (*ticket.approved_commits, *self.commits) if self.state == "met" else ()
        approved = tuple(dict.fromkeys(approved))
        return _next_version(ticket, condition=self.state, waiter=waiter, approved_commits=approved)


class ConditionAwaited(TicketFact, frozen=True, tag="condition_awaited"):
    """A bot's close or merge was refused for the approval condition."""

    merge_request: int = 0
    commit: str = ""

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        if ticket.condition == "met":
            # The approval was for another commit.
            ticket = _next_version(ticket, condition="required")
        if self.commit or not ticket.waiter:
            ticket = replace(ticket, awaited_merge=self.merge_request, awaited_commit=self.commit)
        return replace(ticket, waiter=self.by)


class TicketTagged(TicketFact, frozen=True, tag="ticket_tagged"):
    tags: tuple[int, ...]

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        return _next_version(ticket, tags=self.tags)


class TicketsRelated(TicketFact, frozen=True, tag="tickets_related"):
    relation: Relation
    other: int
    removed: bool

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        other = self._with(state.need(TICKETS, self.other), (MIRRORED[self.relation], ticket.id))
        state.put(TICKETS, replace(other, updated_at=at))
        state.link(history_index(self.other), seq)
        return self._with(ticket, (self.relation, self.other))

    def _with(self, ticket: Ticket, relation: tuple[Relation, int]) -> Ticket:
        rest = tuple(it for it in ticket.relations if it != relation)
        return _next_version(ticket, relations=rest if self.removed else (*rest, relation))


class TicketCommented(TicketFact, frozen=True, tag="ticket_commented"):
    """Text: the comment, unless it is that of `message`."""

    message: int = 0

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        state.link(comments_index(ticket.id), seq)
        return ticket


class TicketDelegated(TicketFact, frozen=True, tag="ticket_delegated"):
    bot: str
    person: str

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        if ticket.delegation:
            old = state.need(DELEGATIONS, ticket.delegation)
            state.update(DELEGATIONS, old, ended="reissued", updated_at=at)
        state.add(
            DELEGATIONS,
            Delegation(
                id=seq,
                ticket=ticket.id,
                bot=self.bot,
                person=self.person,
                made_by=self.by,
                created_at=at,
                updated_at=at,
            ),
        )
        state.link(delegations_index(ticket.id), seq)
        return replace(ticket, delegation=seq, delegate=self.bot or self.person)


class DelegationFact(TicketFact, frozen=True):
    delegation: int

    def revise(self, state: State, at: float, **changes: Any) -> None:
        row = state.need(DELEGATIONS, self.delegation)
        state.update(DELEGATIONS, row, version=row.version + 1, updated_at=at, **changes)


class DelegationUpdated(DelegationFact, frozen=True, tag="delegation_updated"):
    """Text: an Account, as JSON. `asks` says that it holds a question."""

    status: Status
    asks: bool

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        asks = self.asks and not ticket.reason
        self.revise(state, at, status=self.status, account=seq, asks=asks)
        return ticket


class DelegationAnswered(DelegationFact, frozen=True, tag="delegation_answered"):
    """Text: the answer."""

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        self.revise(state, at, asks=False)
        return ticket


class DelegationReleased(DelegationFact, frozen=True, tag="delegation_released"):
    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        self.revise(state, at, ended="released")
        return replace(ticket, delegation=0, delegate="")


class DelegateWoken(Fact, frozen=True, tag="delegate_woken"):
    delegation: int
    source: int

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(DELEGATIONS, state.need(DELEGATIONS, self.delegation), source=self.source)


class AssignmentBound(DelegationFact, frozen=True, tag="assignment_bound"):
    assignment: int

    def change(self, state: State, ticket: Ticket, seq: int, at: float) -> Ticket:
        state.put(BINDINGS, Binding(self.assignment, ticket.id, self.delegation))
        return ticket


class TagNamed(Fact, frozen=True, tag="tag_named"):
    """Text: the name. `tag` is 0 for a new one."""

    text_owner = "host"

    tag: int
    by: Caller
    name_digest: str

    def apply(self, state: State, seq: int, at: float) -> None:
        old = state.get(TAGS, self.tag)
        if old:
            state.put(TAG_NAMES, Pointer(old.name_digest, 0))
        state.put(TAGS, Tag(self.tag or seq, seq, self.name_digest, old.version + 1 if old else 1))
        state.put(TAG_NAMES, Pointer(self.name_digest, self.tag or seq))
        state.link(texts_index(self.tag or seq), seq)


class TagDeleted(Fact, frozen=True, tag="tag_deleted"):
    tag: int
    by: Caller

    def apply(self, state: State, seq: int, at: float) -> None:
        tag = state.need(TAGS, self.tag)
        state.update(TAGS, tag, deleted=True, version=tag.version + 1)
        state.put(TAG_NAMES, Pointer(tag.name_digest, 0))
