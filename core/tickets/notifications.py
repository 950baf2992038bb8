"""Ticket rule 5: how a bot or a person is told of a change. `cause` is the change's Fact."""

from ..conversations.facts import MessageSent
from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.vocabulary import DM, Author
from ..kernel.world import World
from ..sources.rows import Origin
from ..sources.rules import admit
from .facts import DelegateWoken
from .rows import DELEGATIONS, TICKETS
from .vocabulary import DELEGATION, TICKET, conversation_of


def wake(
    world: World, id: int, where: tuple[str, str], topic: str, text: str, by: Caller, cause: int
) -> int:
    """Admits a ticket's Source, with the caller's chain depth (rule 23) and trust (rule 29)."""
    author: Author = "bot" if by.bot else "human"
    trusted = by.trusted and world.need(TICKETS, id).trusted
    origin = Origin(
        *where, "ticket", author, by.name, topic, trusted=trusted, depth=by.depth, turn=by.turn
    )
    return admit(world, origin, text, cause=cause)


def wake_delegate(
    world: World, id: int, topic: str, news: str, text: str, by: Caller, cause: int
) -> None:
    """Wakes the delegate if it is a bot. The Host's words come first, so a cut keeps them."""
    ticket = world.need(TICKETS, id)
    if not ticket.delegation or not (row := world.need(DELEGATIONS, ticket.delegation)).bot:
        return
    head = (
        f"Ticket {ids.public(TICKET, id)} ({ticket.state}, version {ticket.version}): {news}\n"
        f"Your Delegation: delegation_id {ids.public(DELEGATION, row.id)},"
        f" version {row.version}, status {row.status}."
    )
    where = row.bot, conversation_of(id)
    source = wake(world, id, where, topic, f"{head}\n\n{text}".rstrip(), by, cause)
    world.emit(DelegateWoken(row.id, source), cause=cause)


def tell_people(world: World, bot: str, text: str, cause: int, conversation: str = DM) -> None:
    world.emit(MessageSent(bot, conversation, "system", is_news=True), text, cause)
