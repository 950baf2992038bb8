"""Which tickets a Turn may read and change (rule 28, visibility; rule 29, untrusted input)."""

from fnmatch import fnmatchcase

from ..errors import Refusal
from ..kernel import ids
from ..kernel.vocabulary import DM, PERSON_PREFIX
from ..kernel.world import World
from ..transcripts.facts import TurnDistrusted
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .rows import BINDINGS, DELEGATIONS, TICKETS, Delegation, Ticket
from .vocabulary import DELEGATION, TICKET, ticket_in


def sees_all(world: World, turn: Turn, to_change: bool = False) -> bool:
    """Whether the Turn reaches every ticket. An untrusted one can at most read them.

    Every person may read tickets, so a person's own Conversation counts as `dm` does.
    """
    patterns = world.profile(turn.bot).tickets.see_all_in
    names = {turn.conversation, DM if turn.conversation.startswith(PERSON_PREFIX) else ""} - {""}
    is_listed = any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
    return is_listed and (turn.trusted or (DM in names and not to_change))


def _is_its_own(world: World, turn: Turn, ticket: Ticket) -> bool:
    """Whether it is the Conversation's or Assignment's ticket, or was made or delegated there."""
    binding = world.get(BINDINGS, turn.assignment)
    if ticket.id in (ticket_in(turn.conversation), binding and binding.ticket):
        return True
    current = world.get(DELEGATIONS, ticket.delegation)
    makers = [ticket.made_by, *([current.made_by] if current else [])]
    return any((it.bot, it.conversation) == (turn.bot, turn.conversation) for it in makers)


def _if_accessible(world: World, turn: Turn, id: int, to_change: bool) -> Ticket | None:
    ticket = world.get(TICKETS, id)
    if ticket and (sees_all(world, turn, to_change) or _is_its_own(world, turn, ticket)):
        return ticket
    return None


def ticket_for(world: World, turn: Turn, id: str, to_change: bool = True) -> Ticket:
    if ticket := _if_accessible(world, turn, ids.parse(TICKET, id), to_change):
        return ticket
    raise Refusal("not_found", f"no ticket {id} is within this Turn's reach")


def delegation_for(world: World, turn: Turn, id: str) -> Delegation:
    row = world.get(DELEGATIONS, ids.parse(DELEGATION, id))
    if row and _if_accessible(world, turn, row.ticket, to_change=True):
        return row
    raise Refusal("not_found", f"no Delegation {id} is within this Turn's reach")


def distrust(world: World, turn: Turn) -> None:
    """The Turn is shown, or starts work from, text that follows from an outsider's."""
    if world.need(TURNS, turn.id).trusted:
        world.emit(TurnDistrusted(turn.id))
