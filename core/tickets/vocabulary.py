"""The closed vocabularies of tickets, and the names of their Conversations."""

from typing import Literal

from ..kernel import ids

CaseState = Literal["open", "closed"]
Reason = Literal["completed", "duplicate", "not_planned", "obsolete"]
Condition = Literal["none", "required", "met"]
Status = Literal["waiting", "inprogress", "done"]
Delivery = Literal["saved", "observed", "failed"]
Ending = Literal["released", "reissued"]
Relation = Literal["blocks", "blocked_by", "duplicates", "duplicated_by", "relates"]

# How a relation reads from the other ticket.
MIRRORED: dict[Relation, Relation] = {
    "blocks": "blocked_by",
    "blocked_by": "blocks",
    "duplicates": "duplicated_by",
    "duplicated_by": "duplicates",
    "relates": "relates",
}

TICKET = "tkt"
TAG = "tag"
DELEGATION = "dlg"
EVENT = "evt"


def conversation_of(ticket: int) -> str:
    return f"ticket:{ids.public(TICKET, ticket)}"


def ticket_in(conversation: str) -> int:
    """Give the id of the Conversation's ticket, or 0 if it is no ticket's."""
    if not conversation.startswith("ticket:"):
        return 0
    digits = conversation.removeprefix(f"ticket:{TICKET}_")
    ticket = int(digits) if digits.isdecimal() and len(digits) <= 18 else 0
    return ticket if conversation_of(ticket) == conversation else 0
