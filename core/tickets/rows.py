"""The rows of tickets, tags and Delegations, their tables and the names of their indexes."""

from msgspec import Struct

from ..kernel.caller import Caller
from ..kernel.row import Row
from ..kernel.table import Table
from .vocabulary import (
    DELEGATION,
    TAG,
    TICKET,
    CaseState,
    Condition,
    Ending,
    Reason,
    Relation,
    Status,
)


class Ticket(Row, frozen=True):
    id: int
    # Its place among all tickets, from 1.
    number: int
    # The Fact whose text is its title, a newline and its body.
    text: int
    made_by: Caller
    created_at: float
    updated_at: float
    # Whether its title and body, and whether all its text, are free of outsiders' (rule 29).
    trusted: bool
    all_trusted: bool
    version: int = 1
    reason: Reason | None = None
    # The Fact whose text explains the closure.
    closure: int = 0
    condition: Condition = "none"
    # The bot whose close or merge waits for the condition.
    waiter: Caller | None = None
    # A tag that was deleted stays here, and is never shown.
    tags: tuple[int, ...] = ()
    relations: tuple[tuple[Relation, int], ...] = ()
    delegation: int = 0
    delegate: str = ""
    # The merge request and the commit that the waiter wants to merge, and the commits approved.
    awaited_merge: int = 0
    awaited_commit: str = ""
    approved_commits: tuple[str, ...] = ()

    @property
    def state(self) -> CaseState:
        return "closed" if self.reason else "open"


class Tag(Row, frozen=True):
    id: int
    # The Fact whose text is its name, and a hash of that.
    name: int
    name_digest: str
    version: int = 1
    deleted: bool = False


class Delegation(Row, frozen=True):
    id: int
    ticket: int
    # One of the two is empty.
    bot: str
    person: str
    made_by: Caller
    created_at: float
    updated_at: float
    version: int = 1
    status: Status = "waiting"
    # The last update, whose text is an Account.
    account: int = 0
    asks: bool = False
    ended: Ending | None = None
    # The latest Source that was sent to the bot.
    source: int = 0


class Account(Struct, frozen=True):
    """What a delegate says of its work, beside the status."""

    waiting_reason: str | None = None
    progress: str | None = None
    next_action: str | None = None
    result: str | None = None


class Binding(Row, frozen=True):
    """The Delegation that an Assignment works under. The id is the Assignment's."""

    id: int
    ticket: int
    delegation: int


class Pointer(Row, frozen=True):
    """From a ticket's number, or the hash of a tag's name, to its id; 0 if there is none."""

    id: int | str
    to: int


TAGS_INDEX = "tag"
# The current Delegations with an open question; the tickets on which a bot waits for approval.
QUESTIONS_INDEX = "ticket-question"
AWAITED_INDEX = "ticket-awaited"


def history_index(ticket: int) -> str:
    return f"ticket-history/{ticket}"


def texts_index(id: int) -> str:
    """The Facts that gave a ticket its title and body, or a tag its name."""
    return f"ticket-text/{id}"


def merge_history_index(ticket: int) -> str:
    """The reviews and merges of the work that is bound to it."""
    return f"ticket-merge-history/{ticket}"


def whole_history(ticket: int) -> list[str]:
    """The indexes that together list all that happened to a ticket."""
    return [history_index(ticket), merge_history_index(ticket)]


def comments_index(ticket: int) -> str:
    return f"ticket-comment/{ticket}"


def delegations_index(ticket: int) -> str:
    return f"ticket-delegation/{ticket}"


def work_index(ticket: int) -> str:
    """The Assignments that are bound to it."""
    return f"ticket-work/{ticket}"


TICKETS = Table(
    "ticket", Ticket, TICKET, indexes=lambda row: (AWAITED_INDEX,) if row.waiter else ()
)
TICKET_NUMBERS = Table("ticket_number", Pointer)
TAGS = Table("tag", Tag, TAG, indexes=lambda row: () if row.deleted else (TAGS_INDEX,))
TAG_NAMES = Table("tag_name", Pointer)
DELEGATIONS = Table(
    "delegation",
    Delegation,
    DELEGATION,
    indexes=lambda row: (QUESTIONS_INDEX,) if row.asks and not row.ended else (),
)
BINDINGS = Table("binding", Binding, indexes=lambda row: (work_index(row.ticket),))
