"""Ticket rules 5 to 7: delegating, a delegate's updates, answers and releases."""

from msgspec import json
from msgspec.structs import astuple

from ..errors import Refusal
from ..kernel import ids
from ..kernel.world import World
from ..sources.rules import check_name
from . import facts
from .notifications import tell_people, wake, wake_delegate
from .operation import TicketOperation
from .rows import DELEGATIONS, TICKETS, Account, Delegation
from .validation import bounded, compare, required
from .views import DelegationView, account_in, show_delegation, title_and_body
from .vocabulary import DELEGATION, TICKET, Status, conversation_of

TOLD_CHARACTERS = 2000


def _now(world: World, id: int) -> DelegationView:
    return show_delegation(world, world.need(DELEGATIONS, id))


def _current_as_seen(world: World, id: str, expected_version: int) -> Delegation:
    row = world.find(DELEGATIONS, id)
    compare(id, row.version, expected_version, lambda: show_delegation(world, row))
    if row.ended:
        message = f"{id} was {row.ended}, and is no longer the ticket's current Delegation"
        raise Refusal("conflict", message, show_delegation(world, row))
    return row


class Delegate(TicketOperation, frozen=True):
    """Delegate a ticket to a bot or a person, or reissue it."""

    id: str
    bot: str | None = None
    person: str | None = None
    expected_delegation_id: str | None = None
    supersede: bool = False

    def carry_out(self, world: World) -> DelegationView:
        ticket, by = world.find(TICKETS, self.id), self.by
        bot, person = self.bot or "", (self.person or "").strip()
        if bool(bot) == bool(person):
            raise Refusal("invalid", "name either a `bot` or a `person` as the delegate")
        if bot:
            world.profile(bot)
        check_name("a person's name", person)
        self._check_current(_now(world, ticket.delegation) if ticket.delegation else None)
        if ticket.reason:
            raise Refusal("conflict", f"{self.id} is closed; reopen it first")
        seq = world.emit(facts.TicketDelegated(ticket.id, by, bot, person), cause=by.turn)
        title, body = title_and_body(world, ticket)
        news = f"{by.name} delegated it to you."
        if ticket.condition == "required":
            news += " A person must approve before it is merged or closed."
        wake_delegate(world, ticket.id, "ticket.delegated", news, f"# {title}\n\n{body}", by, seq)
        if person and by.bot:
            tell_people(world, by.bot, f"{by.bot} delegated {self.id} to {person}: {title}", seq)
        return _now(world, seq)

    def _check_current(self, current: DelegationView | None) -> None:
        if (current and current.id) != self.expected_delegation_id:
            has = f"the Delegation {current.id}" if current else "no Delegation"
            raise Refusal("stale", f"{self.id} now has {has}; read it again", current)
        if current and current.status != "done" and not self.supersede:
            message = f"{current.id} is {current.status}, not done; to replace it, supersede it"
            raise Refusal("conflict", message, current)

    def keyed_input(self) -> dict[str, object]:
        return super().keyed_input() | {"bot": self.bot or "", "person": self.person or ""}


class UpdateDelegation(TicketOperation, frozen=True):
    """Report on a Delegation that a person holds.

    A bot reports on its own Delegation in the same way. Each report replaces the last one whole.
    """

    id: str
    expected_version: int
    status: Status
    waiting_reason: str | None = None
    progress: str | None = None
    next_action: str | None = None
    result: str | None = None

    @property
    def account(self) -> Account:
        return Account(self.waiting_reason, self.progress, self.next_action, self.result)

    def carry_out(self, world: World) -> DelegationView:
        if world.find(DELEGATIONS, self.id).bot != self.by.bot:
            raise Refusal("forbidden", f"only its delegate reports on {self.id}")
        row = _current_as_seen(world, self.id, self.expected_version)
        new = Account(
            *(bounded("a field", it or "").strip() or None for it in astuple(self.account))
        )
        old, asks = account_in(world, row.account), self.status == "waiting" and new.waiting_reason
        if asks and world.need(TICKETS, row.ticket).reason:
            raise Refusal("conflict", "the ticket is closed, so no one would answer a question")
        updated = facts.DelegationUpdated(row.ticket, self.by, row.id, self.status, bool(asks))
        seq = world.emit(updated, json.encode(new).decode(), self.by.turn)
        if asks and not (row.asks and asks == old.waiting_reason):
            self._tell(world, row, "question", asks, seq)
        elif self.status == "done" and not (row.status == "done" and new.result == old.result):
            self._tell(world, row, "done", new.result or "", seq)
        return _now(world, row.id)

    def _tell(self, world: World, row: Delegation, what: str, said: str, seq: int) -> None:
        """Whoever delegated hears of it. A bot's own update never wakes it."""
        ticket, asker = ids.public(TICKET, row.ticket), row.made_by
        news = f"{row.bot or row.person} {'is done with' if what == 'done' else 'asks about'}"
        if asker.bot and asker.bot != row.bot:
            id = ids.public(DELEGATION, row.id)
            text = f"{news} {ticket} (delegation_id {id}, version {row.version + 1}).\n\n{said}"
            where = asker.bot, asker.conversation
            wake(world, row.ticket, where, f"ticket.{what}", text.rstrip(), self.by, seq)
        elif row.bot:
            cut = said[:TOLD_CHARACTERS] + "…" * (len(said) > TOLD_CHARACTERS)
            how = f"show {ticket}" if what == "done" else f"answer {ticket} TEXT"
            text = "\n\n".join(filter(None, (f"{news} {ticket}.", cut, f"`wakeful ticket {how}`")))
            # A bot that took the ticket itself did so for those with whom it was talking.
            if asker.bot and asker.conversation != conversation_of(row.ticket):
                tell_people(world, row.bot, text, seq, asker.conversation)
            else:
                tell_people(world, row.bot, text, seq)

    def keyed_input(self) -> dict[str, object]:
        given = super().keyed_input() | {"account": self.account}
        return {name: given[name] for name in ("id", "expected_version", "status", "account", "by")}


class AnswerDelegation(TicketOperation, frozen=True):
    """Answer the delegate. It wakes a bot, and leaves the status as it is."""

    id: str
    text: str
    expected_version: int

    def carry_out(self, world: World) -> DelegationView:
        row, by = _current_as_seen(world, self.id, self.expected_version), self.by
        if row.status == "done":
            message = f"{self.id} is done; to ask for more, delegate the ticket again"
            raise Refusal("conflict", message, show_delegation(world, row))
        if world.need(TICKETS, row.ticket).reason:
            message = f"{ids.public(TICKET, row.ticket)} is closed; reopen it first"
            raise Refusal("conflict", message, show_delegation(world, row))
        if by.bot == row.bot and by.conversation == conversation_of(row.ticket):
            raise Refusal("forbidden", "you cannot answer your own question")
        text = required("an answer", self.text)
        seq = world.emit(facts.DelegationAnswered(row.ticket, by, row.id), text, by.turn)
        wake_delegate(world, row.ticket, "ticket.answered", f"{by.name} answered.", text, by, seq)
        return _now(world, row.id)


class ReleaseDelegation(TicketOperation, frozen=True):
    """End the current Delegation. It wakes no one and stops nothing."""

    id: str
    expected_version: int

    def carry_out(self, world: World) -> DelegationView:
        row = _current_as_seen(world, self.id, self.expected_version)
        world.emit(facts.DelegationReleased(row.ticket, self.by, row.id), cause=self.by.turn)
        return _now(world, row.id)
