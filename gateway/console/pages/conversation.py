"""A Conversation: its messages, how its Turns ended, and the Inbox beside it."""

from msgspec import Struct
from msgspec.structs import asdict

from ....core.conversations.rows import conversation_names
from ....core.conversations.views import MessageView
from ....core.kernel import ids
from ....core.kernel.reader import Disk
from ....core.kernel.vocabulary import DM
from ....core.sources.tables import SOURCES
from ....core.tickets.rows import TICKETS
from ....core.tickets.views import title_and_body
from ....core.tickets.vocabulary import ticket_in
from ....core.turns.rows import transcript_of
from ....core.turns.tables import TURNS
from ....core.turns.views import TurnView, show_turn
from ..page_context import PageContext, Pages, Screen
from .bots import under_way
from .inbox import inbox_of
from .messages import messages_of
from .transcript import writing_in

PAGES = Pages()

CONVERSATIONS_SHOWN = 30


class Names(Struct, frozen=True):
    """The Conversations to choose from, with their labels, and the cursor of the next ones."""

    labels: dict[str, str]
    more: str


def names_of(context: PageContext, bot: str, chosen: str) -> Names:
    reader, after = context.reader, context.query.get("names", "")
    names = conversation_names(reader, bot, after, CONVERSATIONS_SHOWN + 1)
    offered = (
        context.rights.caller.own_conversation,
        DM,
        *sorted({chosen, *names[:CONVERSATIONS_SHOWN]}),
    )
    more = names[-2] if len(names) > CONVERSATIONS_SHOWN else ""
    return Names({it: _label(reader, it) for it in offered}, more)


def _label(reader: Disk, conversation: str) -> str:
    ticket = reader.get(TICKETS, ticket_in(conversation))
    return title_and_body(reader, ticket)[0] if ticket else conversation


def _endings(context: PageContext, messages: list[MessageView]) -> dict[str, TurnView]:
    """Each Turn that failed or was stopped, by the id of the last message that belongs to it."""
    reader, last = context.reader, {}
    for it in messages:
        if it.turn_id:
            last[ids.parse(ids.TURN, it.turn_id)] = it.id
        elif it.id.startswith(ids.SOURCE) and (turn := reader.find(SOURCES, it.id).turn):
            last[turn] = it.id
    turns = {id: reader.need(TURNS, turn) for turn, id in last.items()}
    return {
        id: show_turn(reader, it)
        for id, it in turns.items()
        if it.state in ("failed", "stopped") and not it.assignment
    }


@PAGES.at("/bots/{bot}")
def conversation(context: PageContext, bot: str) -> Screen:
    shown = context.bot(bot)
    name = context.query.get("conversation") or context.rights.caller.own_conversation
    said = messages_of(context, bot, name)
    return Screen(
        "conversation.html",
        bot=shown,
        name=name,
        names=names_of(context, bot, name),
        **asdict(said),
        endings=_endings(context, said.messages),
        writing=writing_in(context, transcript_of(bot, name)),
        inbox=inbox_of(context, bot),
        under_way=under_way(context, bot),
    )
