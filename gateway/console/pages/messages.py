"""The messages that a Conversation's page shows: a stretch of them, or what a search finds."""

import re
from itertools import islice

from msgspec import Struct

from ....core.conversations.rows import messages_index
from ....core.conversations.views import MessageView, show_message
from ....core.kernel import ids
from ....core.people.reads import shown
from ..page_context import PageContext

SHOWN = 30
# A message that a link leads to is shown with this many after it.
FOLLOWING = 5
# One page of a search reads at most this many messages, and offers to go further back.
SEARCHED = 10_000
MAX_WORDS = 20
AROUND_CHARACTERS = 120

# A message, and its text around the first word in pieces, of which every second one is a match.
Hit = tuple[MessageView, list[str]]


class MessageWindow(Struct, frozen=True):
    messages: list[MessageView] = []
    # None unless the address asks for a search.
    hits: list[Hit] | None = None
    older: int = 0
    is_newest: bool = False


def messages_of(context: PageContext, bot: str, conversation: str) -> MessageWindow:
    index, words = messages_index(bot, conversation), context.query.get("q", "").split()
    return _search(context, index, words[:MAX_WORDS]) if words else _stretch(context, index)


def _stretch(context: PageContext, index: str) -> MessageWindow:
    reader, at, before = context.reader, context.query.get("at", ""), context.cursor("before")
    if at and not before:
        seq = ids.parse(ids.MESSAGE if at.startswith(ids.MESSAGE) else ids.SOURCE, at)
        later = reader.scan(index, seq, FOLLOWING + 1)
        before = later[-1] if len(later) > FOLLOWING else 0
    seqs = reader.scan(index, before, SHOWN + 1, newest_first=True)
    return MessageWindow(
        messages=[show_message(reader.record(seq)) for seq in reversed(seqs[:SHOWN])],
        older=seqs[-2] if len(seqs) > SHOWN else 0,
        is_newest=not before,
    )


def _search(context: PageContext, index: str, words: list[str]) -> MessageWindow:
    reader, hits = context.reader, list[Hit]()
    patterns = [re.compile(re.escape(it), re.IGNORECASE) for it in words]
    any_word = re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
    seqs = reader.walk(index, context.cursor("before"), newest_first=True)
    for count, seq in enumerate(islice(seqs, SEARCHED), 1):
        record = reader.record(seq)
        text = record.text
        if all(it.search(text) for it in patterns) and (first := any_word.search(text)):
            start, end = max(first.start() - AROUND_CHARACTERS, 0), first.end() + AROUND_CHARACTERS
            around = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
            # Text that is withheld from the visitor must not be found either.
            if (message := shown(context.rights, show_message(record))) and message.text == text:
                hits.append((message, any_word.split(around)))
        if len(hits) == SHOWN or count == SEARCHED:
            return MessageWindow(hits=hits, older=seq if next(seqs, 0) else 0)
    return MessageWindow(hits=hits)
