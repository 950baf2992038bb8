"""Rule 37, for changes: what others than an owner may ask for. All else is an owner's alone."""

from ..approvals.rows import APPROVALS
from ..approvals.rules import DecideApproval
from ..assignments.rows import ASSIGNMENTS
from ..conversations.rules import ResetConversation
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.world import World
from ..proposals.facts import is_proposal
from ..sources.rules import Admit
from ..tickets import cases, delegations, tags
from ..tickets.rows import DELEGATIONS, TICKETS, Ticket
from ..turns.stopping import StopAssignment, StopTurn
from ..turns.tables import TURNS
from .rights import Needed, Rights, rights_of
from .rows import Right
from .rules import RecordRequest

# Each needs one of its rights, and must then pass `_check_target`.
OPEN: dict[type[Operation], tuple[Right, ...]] = {
    Admit: ("messages", "events"),
    ResetConversation: ("messages",),
    StopTurn: ("messages",),
    StopAssignment: ("messages",),
    DecideApproval: ("approvals",),
    cases.CreateTicket: ("tickets",),
    cases.EditTicket: ("tickets",),
    cases.CloseTicket: ("tickets",),
    cases.ReopenTicket: ("tickets",),
    cases.SetCondition: ("tickets", "approvals"),
    cases.SetTags: ("tickets",),
    cases.RelateTickets: ("tickets",),
    cases.CommentOnTicket: ("tickets",),
    delegations.Delegate: ("tickets",),
    delegations.UpdateDelegation: ("tickets",),
    delegations.AnswerDelegation: ("tickets",),
    delegations.ReleaseDelegation: ("tickets",),
    tags.CreateTag: ("tickets",),
    RecordRequest: ("states",),
}


def needed_for(kind: type[Operation]) -> tuple[Needed, ...]:
    return OPEN.get(kind, ("owner",))


def authorize(world: World, operation: Operation) -> None:
    """Refuse an operation that its caller may not perform, going by the state that it meets."""
    check_change(world, rights_of(world, operation.by.holder, world.now), operation)


def check_change(reader: Reader, rights: Rights, operation: Operation) -> None:
    if operation.by.trusted and not rights.caller.trusted:
        raise rights.lack("`trusted`")
    if not rights.is_owner:
        rights.require(*needed_for(type(operation)))
        _check_target(reader, rights, operation)


def _check_target(reader: Reader, rights: Rights, operation: Operation) -> None:
    match operation:
        case Admit(origin=origin) if origin.kind == "event":
            rights.require("events")
            rights.require_bot(origin.bot)
        case Admit(origin=origin):
            rights.require_own(origin.bot, origin.conversation)
        case ResetConversation():
            rights.require_own(operation.bot, operation.conversation)
        case StopTurn():
            turn = reader.find(TURNS, operation.id)
            rights.require_own(turn.bot, turn.conversation)
        case StopAssignment():
            assignment = reader.find(ASSIGNMENTS, operation.id)
            rights.require_own(assignment.bot, assignment.conversation)
        case DecideApproval():
            _check_decision(reader, rights, operation)
        case cases.SetCondition():
            rights.require("read_tickets")
            rights.require("tickets" if operation.state == "required" else "approvals")
            _check_holder(reader, rights, reader.find(TICKETS, operation.id))
        case cases.CloseTicket():
            ticket = reader.find(TICKETS, operation.id)
            if ticket.condition == "required":
                rights.require("approvals", to="close a ticket that waits for approval")
            _check_holder(reader, rights, ticket)
        case cases.EditTicket() | cases.ReopenTicket() | cases.CommentOnTicket():
            _check_holder(reader, rights, reader.find(TICKETS, operation.id))
        case delegations.Delegate():
            if operation.bot:
                rights.require_bot(operation.bot)
            _check_holder(reader, rights, reader.find(TICKETS, operation.id))
        case delegations.AnswerDelegation() | delegations.ReleaseDelegation():
            if bot := reader.find(DELEGATIONS, operation.id).bot:
                rights.require_bot(bot)
        case delegations.UpdateDelegation():
            delegate = reader.find(DELEGATIONS, operation.id).person
            if delegate.casefold() != rights.caller.name.casefold():
                rights.require("owner", to="report on another's Delegation")


def _check_decision(reader: Reader, rights: Rights, decision: DecideApproval) -> None:
    approval = reader.find(APPROVALS, decision.id)
    if not rights.has_bot(approval.bot):
        raise rights.lack("to this approval's bot")
    # What outlasts the work at hand is an owner's to give.
    if decision.scope == "always":
        rights.require("owner", to="allow something always")
    if decision.decision == "allow" and is_proposal(reader, approval.id):
        rights.require("owner", to="allow a proposal")


def _check_holder(reader: Reader, rights: Rights, ticket: Ticket) -> None:
    """Writing on a ticket is talking to the bot that holds it."""
    if ticket.delegation and (bot := reader.need(DELEGATIONS, ticket.delegation).bot):
        rights.require_bot(bot)
