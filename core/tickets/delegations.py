"""Ticket rules 5 to 7: delegating, a delegate's updates, answers and releases."""

from msgspec import json
from msgspec.structs import astuple

from ..errors import Refusal
from ..kernel import ids
from ..kernel.world import Change, World
from ..sources.rules import check_name
from . import facts
from .notifications import tell_people, wake, wake_delegate
from .rows import DELEGATIONS, TICKETS, Account, Caller, Delegation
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


class Delegate(Change, frozen=True):
    """To a bot or to a person; the other is empty."""

    id: str
    bot: str
    person: str
    expected_delegation_id: str | None
    supersede: bool = False
    by: Caller = Caller()

    def decide(self, world: World) -> DelegationView:
        ticket, by, person = world.find(TICKETS, self.id), self.by, self.person.strip()
        if bool(self.bot) == bool(person):
            raise Refusal("invalid", "name either a `bot` or a `person` as the delegate")
        if self.bot:
            world.profile(self.bot)
        check_name("a person's name", person)
        self._check_current(_now(world, ticket.delegation) if ticket.delegation else None)
        if ticket.reason:
            raise Refusal("conflict", f"{self.id} is closed; reopen it first")
        seq = world.emit(facts.TicketDelegated(ticket.id, by, self.bot, person), cause=by.turn)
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


class UpdateDelegation(Change, frozen=True):
    """The delegate's own report. It replaces the last one whole."""

    id: str
    expected_version: int
    status: Status
    account: Account = Account()
    by: Caller = Caller()

    def decide(self, world: World) -> DelegationView:
        if world.find(DELEGATIONS, self.id).bot != self.by.bot:
            raise Refusal("forbidden", f"only its delegate reports on {self.id}")
        row = _current_as_seen(world, self.id, self.expected_version)
        new = Account(
            *(bounded("a field", it or "").strip() or None for it in astuple(self.account))
        )
        old, asks = account_in(world, row.account), self.status == "waiting" and new.waiting_reason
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


class AnswerDelegation(Change, frozen=True):
    id: str
    text: str
    expected_version: int
    by: Caller = Caller()

    def decide(self, world: World) -> DelegationView:
        row, by = _current_as_seen(world, self.id, self.expected_version), self.by
        if row.status == "done":
            message = f"{self.id} is done; to ask for more, delegate the ticket again"
            raise Refusal("conflict", message, show_delegation(world, row))
        if by.bot == row.bot and by.conversation == conversation_of(row.ticket):
            raise Refusal("forbidden", "you cannot answer your own question")
        text = required("an answer", self.text)
        seq = world.emit(facts.DelegationAnswered(row.ticket, by, row.id), text, by.turn)
        wake_delegate(world, row.ticket, "ticket.answered", f"{by.name} answered.", text, by, seq)
        return _now(world, row.id)


class ReleaseDelegation(Change, frozen=True):
    id: str
    expected_version: int
    by: Caller = Caller()

    def decide(self, world: World) -> DelegationView:
        row = _current_as_seen(world, self.id, self.expected_version)
        world.emit(facts.DelegationReleased(row.ticket, self.by, row.id), cause=self.by.turn)
        return _now(world, row.id)
