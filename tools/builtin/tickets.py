"""The model's tools for tickets. Every bot has the first two; a profile allows the others."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.operation import perform
from ...core.kernel.world import World
from ...core.settings.home import Home
from ...core.settings.setup import permission_for
from ...core.tickets import cases, delegations
from ...core.tickets.access import delegation_for, distrust, sees_all, ticket_for
from ...core.tickets.rows import TAGS, TAGS_INDEX, TICKETS
from ...core.tickets.search import TicketFilter, find_tickets
from ...core.tickets.tags import CreateTag, tag_named
from ...core.tickets.views import show_ticket as ticket_view
from ...core.tickets.vocabulary import TAG, CaseState, Reason, Relation, Status
from ...core.tool import Tool
from ...core.turns.rows import Turn
from ...core.turns.tool_calls import own_tool
from ..replies import Reply, plan_reply
from . import flows
from . import ticket_results as results
from .ticket_results import by_profile, made

LISTED = 20


class OfTicket(Struct):
    ticket_id: str


class SeenTicket(OfTicket):
    expected_version: int


class SeenDelegation(Struct):
    delegation_id: str
    expected_version: int


class UpdateDelegationArguments(SeenDelegation):
    status: Status
    waiting_reason: Annotated[str, Meta(description="Your question, with `waiting`.")] = ""
    progress: str = ""
    next_action: str = ""
    result: str = ""
    reply: Reply = ""


@own_tool(UpdateDelegationArguments)
def update_delegation(world: World, turn: Turn, given: UpdateDelegationArguments) -> object:
    """Report on a ticket delegated to you. A question or `done` is told to whoever delegated."""
    delegation_for(world, turn, given.delegation_id)
    operation = delegations.UpdateDelegation(
        given.delegation_id,
        given.expected_version,
        given.status,
        waiting_reason=given.waiting_reason,
        progress=given.progress,
        next_action=given.next_action,
        result=given.result,
        by=Caller.of(turn),
    )
    plan_reply(world, turn, given.reply)
    return made(world, operation)


class Show(OfTicket):
    offset: int = 0


@own_tool(Show)
def show_ticket(world: World, turn: Turn, given: Show) -> object:
    """Read a ticket, its Delegation and comments."""
    ticket = ticket_for(world, turn, given.ticket_id, to_change=False)
    if not ticket.all_trusted:
        distrust(world, turn)
    return results.whole(world, turn, ticket, max(given.offset, 0))


class QueryTicketsArguments(Struct):
    text: Annotated[str, Meta(description="Whole words of the title or body.")] = ""
    state: CaseState | None = None
    tag: str = ""
    delegate: str = ""
    before: Annotated[str, Meta(description="A ticket_id, for the next page.")] = ""


@by_profile(QueryTicketsArguments, exempt=True)
def query_tickets(world: World, turn: Turn, given: QueryTicketsArguments) -> object:
    """Find tickets, newest first."""
    made_in = "" if sees_all(world, turn) else f"{turn.bot}/{turn.conversation}"
    tags = (given.tag,) if given.tag else ()
    wanted = TicketFilter(given.state, tags, given.delegate, given.text, made_in)
    after = world.find(TICKETS, given.before).number if given.before else 0
    found = list(islice(find_tickets(world, wanted, after, newest_first=True), LISTED + 1))
    lines = results.lines(world, turn, found[:LISTED])
    if not all(ticket.trusted for ticket in found[: len(lines)]):
        distrust(world, turn)
    return {"tickets": lines, "more": len(found) > len(lines)}


class CreateTicketArguments(Struct):
    title: str
    body: Annotated[str, Meta(description="What is wanted, why, and how to tell it is done.")]


@by_profile(CreateTicketArguments, exempt=True)
def create_ticket(world: World, turn: Turn, given: CreateTicketArguments) -> object:
    """Open a ticket. No one works on it until it is delegated."""
    operation = cases.CreateTicket(given.title, given.body, by=Caller.of(turn))
    return made(world, operation)


class EditTicketArguments(SeenTicket):
    title: str = ""
    body: str = ""


@by_profile(EditTicketArguments)
def edit_ticket(world: World, turn: Turn, given: EditTicketArguments) -> object:
    """Replace a ticket's title or body."""
    ticket_for(world, turn, given.ticket_id)
    operation = cases.EditTicket(
        given.ticket_id,
        given.expected_version,
        title=given.title or None,
        body=given.body or None,
        by=Caller.of(turn),
    )
    return made(world, operation)


class Comment(OfTicket):
    text: str


@by_profile(Comment, exempt=True)
def comment_on_ticket(world: World, turn: Turn, given: Comment) -> object:
    """Comment on a ticket. It wakes no one."""
    ticket_for(world, turn, given.ticket_id)
    comment = perform(world, cases.CommentOnTicket(given.ticket_id, given.text, by=Caller.of(turn)))
    return {"comment_id": comment.id}


class Tags(OfTicket):
    tags: Annotated[list[str], Meta(max_length=cases.MAX_TAGS, description="Names: the new set.")]
    expected_tag_ids: list[str]
    create: Annotated[bool, Meta(description="Make the tags that do not exist.")] = False


@by_profile(Tags)
def tag_ticket(world: World, turn: Turn, given: Tags) -> object:
    """Replace a ticket's tags. A tag starts nothing."""
    ticket_for(world, turn, given.ticket_id)
    by, wanted = Caller.of(turn), []
    for name in given.tags:
        if tag := tag_named(world, name):
            wanted.append(ids.public(TAG, tag.id))
        elif given.create:
            wanted.append(perform(world, CreateTag(name, by=by)).id)
        else:
            known = (world.text(world.need(TAGS, id).name) for id in world.scan(TAGS_INDEX, 0, 100))
            raise Refusal("not_found", f"no tag is named {name[:80]!r}; there are: {[*known]}")
    operation = cases.SetTags(given.ticket_id, (*wanted,), (*given.expected_tag_ids,), by=by)
    return made(world, operation)


class Relate(SeenTicket):
    relation: Relation
    other_id: str
    remove: bool = False


@by_profile(Relate)
def relate_tickets(world: World, turn: Turn, given: Relate) -> object:
    """Relate a ticket to another. It neither stops nor starts work."""
    for id in (given.ticket_id, given.other_id):
        ticket_for(world, turn, id)
    operation = cases.RelateTickets(
        given.ticket_id,
        given.relation,
        given.other_id,
        given.expected_version,
        remove=given.remove,
        by=Caller.of(turn),
    )
    return made(world, operation)


class Handover(OfTicket):
    bot: str = ""
    person: str = ""
    expected_delegation_id: Annotated[str, Meta(description="The current one, if any.")] = ""
    supersede: Annotated[bool, Meta(description="Replace one that is not done.")] = False
    reply: Reply = ""


def _delegates(home: Home, bot: str) -> list[str]:
    patterns = home.profiles[bot].tickets.delegate_to
    return [name for name in home.profiles if any(fnmatchcase(name, it) for it in patterns)]


@by_profile(Handover, exempt=True)
def delegate_ticket(world: World, turn: Turn, given: Handover) -> object:
    """Ask a bot or a person to work on a ticket. You are woken by its question or its `done`."""
    ticket_for(world, turn, given.ticket_id)
    if given.bot and given.bot not in (bots := _delegates(world.setup.home, turn.bot)):
        raise Refusal("forbidden", f"the bots that you may delegate to are: {bots[:50]}")
    plan_reply(world, turn, given.reply)
    operation = delegations.Delegate(
        given.ticket_id,
        bot=given.bot,
        person=given.person,
        expected_delegation_id=given.expected_delegation_id or None,
        supersede=given.supersede,
        by=Caller.of(turn),
    )
    return made(world, operation)


class CreateAndDelegate(CreateTicketArguments):
    delegate_to: Annotated[str, Meta(description="A bot to delegate it to at once.")] = ""
    reply: Reply = ""


def _create_and_delegate(world: World, turn: Turn, given: CreateAndDelegate) -> object:
    """These are two operations, each with its own Fact. If either is refused, neither is made."""
    ticket = perform(world, cases.CreateTicket(given.title, given.body, by=Caller.of(turn)))
    if given.delegate_to:
        delegate_ticket.act(world, turn, Handover(ticket.id, bot=given.delegate_to))
    plan_reply(world, turn, given.reply)
    return results.standing(ticket_view(world, world.find(TICKETS, ticket.id)))


class DelegationAnswer(SeenDelegation):
    text: str
    reply: Reply = ""


@by_profile(DelegationAnswer, exempt=True)
def answer_delegation(world: World, turn: Turn, given: DelegationAnswer) -> object:
    """Answer a delegate's question, or tell it more. It wakes the delegate."""
    delegation_for(world, turn, given.delegation_id)
    operation = delegations.AnswerDelegation(
        given.delegation_id, given.text, given.expected_version, by=Caller.of(turn)
    )
    plan_reply(world, turn, given.reply)
    return made(world, operation)


@by_profile(SeenDelegation)
def release_delegation(world: World, turn: Turn, given: SeenDelegation) -> object:
    """End a ticket's current Delegation. Running work is not stopped."""
    delegation_for(world, turn, given.delegation_id)
    operation = delegations.ReleaseDelegation(
        given.delegation_id, given.expected_version, by=Caller.of(turn)
    )
    return made(world, operation)


class Close(SeenTicket):
    reason: Reason
    explanation: str
    reply: Reply = ""


@by_profile(Close)
def close_ticket(world: World, turn: Turn, given: Close) -> object:
    """Close a ticket, or correct its closure. It neither releases nor stops work."""
    ticket_for(world, turn, given.ticket_id)
    operation = cases.CloseTicket(
        given.ticket_id, given.reason, given.explanation, given.expected_version, by=Caller.of(turn)
    )
    plan_reply(world, turn, given.reply)
    return made(world, operation)


@by_profile(SeenTicket)
def reopen_ticket(world: World, turn: Turn, given: SeenTicket) -> object:
    """Reopen a closed ticket."""
    ticket_for(world, turn, given.ticket_id)
    operation = cases.ReopenTicket(given.ticket_id, given.expected_version, by=Caller.of(turn))
    return made(world, operation)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    yield from (update_delegation, show_ticket, query_tickets, _creating(home, bot), edit_ticket)
    yield from (comment_on_ticket, tag_ticket, relate_tickets, _naming_delegates(home, bot))
    yield from (answer_delegation, release_delegation, close_ticket, reopen_ticket)
    yield from flows.tools(home, bot)


def works_on_them_anywhere(home: Home, bot: str) -> bool:
    """Whether its profile gives it more to do with tickets than to take those that it is given."""
    profile = home.profiles[bot]
    others = (it for it in tools(home, bot) if it.default == "deny")
    is_allowed_more = any(permission_for(profile, it) == "allow" for it in others)
    return is_allowed_more or bool(profile.tickets.flows)


def _creating(home: Home, bot: str) -> Tool:
    """A bot that may delegate can do so in the call that opens the ticket."""
    if permission_for(home.profiles[bot], delegate_ticket) != "allow":
        return create_ticket
    return replace(create_ticket, arguments=CreateAndDelegate, act=_create_and_delegate)


def _naming_delegates(home: Home, bot: str) -> Tool:
    if delegate_ticket.name not in home.profiles[bot].tools:
        return delegate_ticket
    bots = ", ".join(_delegates(home, bot)[:LISTED]) or "none"
    return replace(delegate_ticket, description=f"{delegate_ticket.description} Bots: {bots}.")
