"""A Conversation: its messages, how its Turns ended, and a search of what was said."""

import re
from itertools import islice

from msgspec import Struct

from ....core.conversations.rows import conversation_names, messages_index
from ....core.conversations.views import MessageView, show_message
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
from ..page_context import IdPage, PageContext, Pages, Screen
from .bots import under_way
from .inbox import inbox_of
from .transcript import writing_in

PAGES = Pages()

MESSAGES_SHOWN = 30
CONVERSATIONS_SHOWN = 30
# A message that a link leads to is shown with this many after it.
FOLLOWING = 5
# One page of a search reads at most this many messages, and offers to go further back.
SEARCHED = 10_000
MAX_WORDS = 20
AROUND_CHARACTERS = 120


class Hit(Struct, frozen=True):
    message: MessageView
    # The text around the first word. Every second piece is a match.
    pieces: list[str]


class Found(Struct, frozen=True):
    hits: list[Hit]
    older: int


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


def _window(context: PageContext, index: str) -> tuple[IdPage, bool]:
    """The messages to show, and whether they are the newest."""
    reader, at, before = context.reader, context.query.get("at", ""), context.cursor("before")
    if at and not before:
        seq = ids.parse(ids.MESSAGE if at.startswith(ids.MESSAGE) else ids.SOURCE, at)
        before = sum(reader.scan(index, seq, FOLLOWING + 1)[FOLLOWING:])
    seqs = reader.scan(index, before, MESSAGES_SHOWN + 1, newest_first=True)
    older = seqs[-2] if len(seqs) > MESSAGES_SHOWN else 0
    return IdPage(seqs[:MESSAGES_SHOWN], older), not before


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


def _search(context: PageContext, index: str, words: list[str]) -> Found:
    reader, hits = context.reader, []
    patterns = [re.compile(re.escape(it), re.IGNORECASE) for it in words]
    any_word = re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
    seqs = reader.walk(index, context.cursor("before"), newest_first=True)
    for count, seq in enumerate(islice(seqs, SEARCHED), 1):
        record = reader.record(seq)
        text = record.text
        if all(it.search(text) for it in patterns) and (first := any_word.search(text)):
            start, end = max(first.start() - AROUND_CHARACTERS, 0), first.end() + AROUND_CHARACTERS
            around = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
            hits.append(Hit(show_message(record), any_word.split(around)))
        if len(hits) == MESSAGES_SHOWN or count == SEARCHED:
            return Found(hits, seq if next(seqs, 0) else 0)
    return Found(hits, 0)


@PAGES.at("/bots/{bot}")
def conversation(context: PageContext, bot: str) -> Screen:
    shown = context.bot(bot)
    name = context.query.get("conversation") or context.rights.caller.own_conversation
    index, words = messages_index(bot, name), context.query.get("q", "").split()[:MAX_WORDS]
    window, is_newest = (IdPage([], 0), False) if words else _window(context, index)
    messages = [show_message(context.reader.record(seq)) for seq in reversed(window.ids)]
    return Screen(
        "conversation.html",
        bot=shown,
        name=name,
        names=names_of(context, bot, name),
        found=_search(context, index, words) if words else None,
        messages=messages,
        endings=_endings(context, messages),
        older=window.older,
        is_newest=is_newest,
        writing=writing_in(context, transcript_of(bot, name)),
        inbox=inbox_of(context, bot),
        under_way=under_way(context, bot),
    )
