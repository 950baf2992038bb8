"""Where a ticket's text is kept, so that it can be erased."""

from collections.abc import Iterator
from itertools import chain

from ..conversations.facts import MessageSent
from ..kernel.reader import Reader
from ..sources.facts import SourceAdmitted
from .facts import TicketCommented, TicketsRelated
from .rows import whole_history
from .vocabulary import ticket_in


def text_seqs(reader: Reader, bot: str, conversation: str) -> Iterator[int]:
    """The records that hold text of the ticket whose Conversation this is, copies included."""
    id = ticket_in(conversation)
    for seq in chain.from_iterable(map(reader.walk, whole_history(id))):
        fact = reader.record(seq).fact
        if isinstance(fact, TicketsRelated) and fact.ticket != id:
            continue
        if isinstance(fact, TicketCommented) and fact.message:
            yield fact.message
            continue
        yield from (it for it in (seq, *_copies(reader, seq)) if reader.record(it).text)


def _copies(reader: Reader, first: int) -> Iterator[int]:
    """Find the records that passed a change's text on to others. They follow it directly."""
    at = reader.record(first).at
    for seq in range(first + 1, reader.last_seq() + 1):
        record = reader.record(seq)
        if record.at != at or record.cause < first:
            return
        if record.cause == first and isinstance(record.fact, MessageSent | SourceAdmitted):
            yield seq
