"""A ticket's history, a line for each Fact."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from .. import ids
from ..view import View
from ..views import moment
from . import facts
from .rows import TAGS
from .views import account_in
from .words import DELEGATION, EVENT, MIRRORED, TICKET


class TicketEventView(Struct, frozen=True):
    id: str
    # The Fact's, such as `ticket_commented`.
    type: str
    at: datetime
    author: Literal["human", "bot"]
    by: str
    # What was done, in the Host's words; and what was written with it.
    summary: str
    text: str


def show_event(view: View, ticket: int, seq: int) -> TicketEventView:
    """Of a record that the ticket's history or comments list."""
    record = view.record(seq)
    fact = record.fact
    assert isinstance(fact, facts.TicketCreated | facts.TicketFact)
    if isinstance(fact, facts.DelegationUpdated):
        said = asdict(account_in(view, seq)).items()
        text = "\n".join(f"{name}: {value}" for name, value in said if value)
    else:
        text = view.text((isinstance(fact, facts.TicketCommented) and fact.message) or seq)
    return TicketEventView(
        id=ids.public(EVENT, seq),
        type=record.type,
        at=moment(record.at),
        author="bot" if fact.by.bot else "human",
        by=fact.by.name,
        summary=_summary(view, ticket, fact) or record.type.removeprefix("ticket_"),
        text=text,
    )


def _summary(view: View, ticket: int, fact: object) -> str:
    match fact:
        case facts.TicketClosed():
            return f"closed as {fact.reason}"
        case facts.ConditionSet():
            return f"set the approval condition to {fact.state}"
        case facts.ConditionAwaited():
            return "waits for a person's approval"
        case facts.TicketTagged():
            names = ", ".join(view.text(view.need(TAGS, id).name) for id in fact.tags)
            return f"set the tags to {names}" if names else "removed the tags"
        case facts.TicketsRelated():
            is_mine = fact.ticket == ticket
            other = ids.public(TICKET, fact.other if is_mine else fact.ticket)
            relation = fact.relation if is_mine else MIRRORED[fact.relation]
            return f"{'removed' if fact.removed else 'added'} the relation {relation} {other}"
        case facts.TicketDelegated():
            return f"delegated to {fact.bot or fact.person}"
        case facts.DelegationUpdated():
            return f"reported {fact.status} on {ids.public(DELEGATION, fact.delegation)}"
        case facts.DelegationAnswered():
            return f"answered {ids.public(DELEGATION, fact.delegation)}"
        case facts.DelegationReleased():
            return f"released {ids.public(DELEGATION, fact.delegation)}"
        case facts.AssignmentBound():
            assignment = ids.public(ids.ASSIGNMENT, fact.assignment)
            return f"put {assignment} to work under {ids.public(DELEGATION, fact.delegation)}"
    return ""
