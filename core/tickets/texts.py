"""Where a ticket's text is kept, so that it can be erased."""

from collections.abc import Iterator

from ..facts.sources import MessageSent, SourceAdmitted
from ..rules.forgetting import OTHER_TEXTS
from ..tables import assignments_index
from ..view import View
from .facts import TicketCommented, TicketsRelated
from .flow_rows import flow_index
from .rows import history_index
from .words import ticket_in


def text_seqs(view: View, conversation: str) -> Iterator[int]:
    """The records that hold text of the ticket whose Conversation this is, copies included."""
    id = ticket_in(conversation)
    for seq in view.walk(history_index(id)):
        fact = view.record(seq).fact
        if isinstance(fact, TicketsRelated) and fact.ticket != id:
            continue
        if isinstance(fact, TicketCommented) and fact.message:
            yield fact.message
            continue
        yield from (it for it in (seq, *_copies(view, seq)) if view.record(it).text)


def _copies(view: View, first: int) -> Iterator[int]:
    """What the change told others, which follows it directly."""
    at = view.record(first).at
    for seq in range(first + 1, view.last_seq() + 1):
        record = view.record(seq)
        if record.at != at or record.cause < first:
            return
        if record.cause == first and isinstance(record.fact, MessageSent | SourceAdmitted):
            yield seq


def _texts_in(view: View, bot: str, conversation: str) -> Iterator[int]:
    yield from text_seqs(view, conversation)
    for assignment in view.walk(assignments_index(bot, conversation)):
        yield from view.walk(flow_index(assignment))


OTHER_TEXTS.append(_texts_in)
