"""The table of Turns, and the names of its indexes."""

from ..kernel import ids
from ..kernel.agenda import Agenda
from ..kernel.table import Table
from .rows import Turn


def turns_index(bot: str, assignment: int = 0) -> str:
    return f"turn/#{assignment}" if assignment else f"turn/{bot}"


def assignment_turns_index(bot: str) -> str:
    """The Turns of all of a bot's Assignments."""
    return f"assignment-turn/{bot}"


TURNS = Table("turn", Turn, ids.TURN, lambda row: row.ended_at is None, watch=Agenda.watch_turn)
