"""For each term, the numbers of the tickets that have it, as blocks of bits.

A term is a facet, such as a state or a tag, or the hash of a word. A filter is an AND of
thousands of tickets at a time, so two common terms that never meet cost no walk through either.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.state import State
from ..kernel.table import Table
from .rows import TICKET_NUMBERS, Pointer, Ticket

# A full block stays within half a page of the store.
BLOCK_TICKETS = 15_000
MAX_LISTED = 32
# Short, so that a hash which outlives its text does not give away a name or a secret.
HASH_BYTES = 3
_LAST = "last"

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_UNSEEN = re.compile("[\u00ad\u0300-\u036f\u200b\u2060\ufeff]")


class Posting(Row, frozen=True):
    """The id is `TERM/BLOCK`. A rare term lists its places, and a common one has a bit each."""

    id: str
    listed: tuple[int, ...] = ()
    packed: bytes = b""

    @property
    def bits(self) -> int:
        return sum(1 << place for place in self.listed) or int.from_bytes(self.packed, "little")


POSTINGS = Table("posting", Posting)


def words_in(text: str) -> set[str]:
    """Split the text into words, without case or accents."""
    return set(_WORD.findall(_UNSEEN.sub("", unicodedata.normalize("NFKD", text).casefold())))


def hashes_of(words: Iterable[str]) -> bytes:
    hashes = {blake2b(word.encode(), digest_size=HASH_BYTES).digest() for word in words}
    return b"".join(sorted(hashes))


def word_terms(hashes: bytes) -> list[str]:
    return hashes.hex(" ", HASH_BYTES).split()


def facet(name: str, value: object) -> str:
    return f"{name}={value}"


def facets_of(ticket: Ticket) -> set[str]:
    found = {facet("state", ticket.state), *(facet("tag", tag) for tag in ticket.tags)}
    if ticket.delegate:
        found.add(facet("delegate", ticket.delegate))
    if ticket.made_by.bot:
        found.add(facet("made_in", f"{ticket.made_by.bot}/{ticket.made_by.conversation}"))
    return found


def last_number(reader: Reader) -> int:
    last = reader.get(TICKET_NUMBERS, _LAST)
    return last.to if last else 0


def take_number(state: State, ticket: int) -> int:
    number = last_number(state) + 1
    state.put(TICKET_NUMBERS, Pointer(_LAST, number))
    state.add(TICKET_NUMBERS, Pointer(number, ticket))
    return number


def post(state: State, number: int, dropped: Iterable[str], added: Iterable[str]) -> None:
    block, place = divmod(number, BLOCK_TICKETS)
    for term, has_it in (dict.fromkeys(dropped, False) | dict.fromkeys(added, True)).items():
        name = f"{term}/{block}"
        old = state.get(POSTINGS, name) or Posting(name)
        if old.packed or len(old.listed) >= MAX_LISTED:
            bits = old.bits | 1 << place if has_it else old.bits & ~(1 << place)
            new = Posting(name, packed=bits.to_bytes((bits.bit_length() + 7) // 8, "little"))
        else:
            others = tuple(it for it in old.listed if it != place)
            new = Posting(name, (*others, place) if has_it else others)
        state.put(POSTINGS, new)


def numbers_with(reader: Reader, terms: list[str], after: int, newest_first: bool) -> Iterator[int]:
    """The numbers that have every term and come after `after`; 0 is before them all."""
    last = last_number(reader)
    low, high = (1, min(after - 1, last) if after else last) if newest_first else (after + 1, last)
    blocks = range(low // BLOCK_TICKETS, high // BLOCK_TICKETS + 1) if low <= high else range(0)
    for block in reversed(blocks) if newest_first else blocks:
        start = block * BLOCK_TICKETS
        bits = (1 << min(high - start + 1, BLOCK_TICKETS)) - (1 << max(low - start, 0))
        for term in terms:
            posting = reader.get(POSTINGS, f"{term}/{block}")
            if not (bits := bits & posting.bits if posting else 0):
                break
        while bits:
            place = (bits if newest_first else bits & -bits).bit_length() - 1
            bits ^= 1 << place
            yield start + place
