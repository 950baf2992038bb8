"""The rows of Assignments and of Conversations that wait for a slot."""

from ..kernel import ids
from ..kernel.row import Row
from ..kernel.table import Table
from ..kernel.vocabulary import Role


class Assignment(Row, frozen=True):
    id: int
    bot: str
    conversation: str
    role: Role
    # Empty for the profile's.
    workspace: str
    created_at: float
    trusted: bool = True
    depth: int = 0
    turns: int = 0
    last_turn: int = 0
    in_turn: bool = False
    unread: tuple[int, ...] = ()
    stopped_by: str = ""


class SlotWish(Row, frozen=True):
    """A Conversation that was refused a slot. The id is its transcript's name."""

    id: str
    turn: int
    waiting: bool


def reports_index(assignment: int) -> str:
    """An Assignment's Reports and Notices."""
    return f"report/{assignment}"


def dropped_index(assignment: int) -> str:
    """The requests that a stop left unread, which are in no transcript."""
    return f"dropped/{assignment}"


def assignments_index(bot: str, conversation: str = "") -> str:
    return f"assignment/{bot}/{conversation}"


ASSIGNMENTS = Table("assignment", Assignment, ids.ASSIGNMENT, live=lambda row: row.in_turn)

SLOT_WISHES = Table("slot_wish", SlotWish, live=lambda row: row.waiting)
