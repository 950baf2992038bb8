"""Finding tickets by state, tag, delegate and words."""

from collections.abc import Iterator

from msgspec import Struct

from ..errors import Refusal
from ..kernel.reader import Reader
from .rows import TICKET_NUMBERS, TICKETS, Ticket
from .search_index import facet, hashes_of, numbers_with, word_terms, words_in
from .tags import find_tag
from .vocabulary import CaseState

MAX_WORDS = 50


class TicketFilter(Struct, frozen=True):
    """A ticket must fit every part that is set."""

    state: CaseState | None = None
    # Ids or names.
    tags: tuple[str, ...] = ()
    delegate: str = ""
    # Whole words of its title or body, in any order.
    text: str = ""
    # `BOT/CONVERSATION`.
    made_in: str = ""


def find_tickets(
    reader: Reader, wanted: TicketFilter, after: int = 0, newest_first: bool = False
) -> Iterator[Ticket]:
    """Lazily, in order. `after` is a ticket's `number`."""
    words = words_in(wanted.text)
    if len(words) > MAX_WORDS:
        raise Refusal("invalid", f"search for at most {MAX_WORDS} words at a time")
    if wanted.text.strip() and not words:
        raise Refusal("invalid", "search for words: letters or digits")
    facets = {"delegate": wanted.delegate, "made_in": wanted.made_in, "state": wanted.state}
    terms = word_terms(hashes_of(words))
    terms += [facet("tag", find_tag(reader, tag).id) for tag in wanted.tags]
    terms += [facet(name, value) for name, value in facets.items() if value]
    for number in numbers_with(reader, terms, after, newest_first):
        ticket = reader.need(TICKETS, reader.need(TICKET_NUMBERS, number).to)
        # Two words may share a hash, and a text may have been erased.
        if not words or words <= words_in(reader.record(ticket.text).text):
            yield ticket
