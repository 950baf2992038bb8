"""Ticket rule 8: work on a ticket starts only under its current Delegation, on an open case."""

from ..assignments.facts import RequestSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.world import World
from ..turns.rows import Turn
from .facts import AssignmentBound
from .rows import BINDINGS, DELEGATIONS, TICKETS, Delegation
from .vocabulary import DELEGATION, TICKET, ticket_in


def why_fenced(reader: Reader, assignment: int) -> str:
    """Say why the Assignment may not start a Turn, or give "" if it may."""
    binding = reader.get(BINDINGS, assignment)
    return _why_not(reader, reader.need(DELEGATIONS, binding.delegation)) if binding else ""


def _why_not(reader: Reader, row: Delegation) -> str:
    ticket = ids.public(TICKET, row.ticket)
    if row.ended:
        id = ids.public(DELEGATION, row.id)
        return f"{id} was {row.ended}, and is no longer the current Delegation of {ticket}"
    return f"{ticket} is closed" if reader.need(TICKETS, row.ticket).reason else ""


def pass_fence(
    world: World, turn: Turn, delegation_id: str, assignment: int = 0
) -> Delegation | None:
    """The Delegation under which an Orchestrator may start work; None if it is no ticket's."""
    binding = world.get(BINDINGS, assignment)
    ticket = binding.ticket if binding else ticket_in(turn.conversation)
    if not delegation_id:
        if ticket:
            message = "work on a ticket needs `delegation_id`: that of the Delegation that you saw"
            raise Refusal("invalid", message)
        return None
    if not ticket and not delegation_id.startswith(DELEGATION):
        raise Refusal("invalid", "leave `delegation_id` out, unless the work is for a ticket")
    row = world.get(DELEGATIONS, ids.parse(DELEGATION, delegation_id))
    if not row or row.bot != turn.bot or ticket not in (0, row.ticket):
        raise Refusal("not_found", f"you hold no Delegation {delegation_id} for this work")
    if why := _why_not(world, row):
        raise Refusal("conflict", f"{why}, so no work starts")
    return row


def bind(world: World, assignment: int, row: Delegation, by: Caller) -> None:
    old = world.get(BINDINGS, assignment)
    if not old or old.delegation != row.id:
        world.emit(AssignmentBound(row.ticket, by, row.id, assignment), cause=by.turn)


def check_the_fence(world: World, record: Record, sent: RequestSent) -> None:
    """Refuses a request to a fenced Assignment, whoever sends it and from wherever."""
    if why := why_fenced(world, sent.assignment):
        raise Refusal("conflict", f"{why}, so no work starts")
