"""Cutting Markdown into parts that a chat service accepts, and that each read right alone."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_JOINER = "\u200d"
_LONGEST_CLUSTER = 32


class MarkdownBlock(NamedTuple):
    """A fenced block of code, or a table. Its head, up to `body`, is its fence or its headings."""

    start: int
    body: int
    last_line: int
    end: int
    is_code: bool


def units_in(text: str) -> int:
    """Count the text's UTF-16 units, in which chat services state their limits."""
    return len(text.encode("utf-16-le", "replace")) // 2


def spans(text: str, most_units: int) -> Iterator[tuple[int, int]]:
    """Slices that hold all of the text, but for any that would be only white space."""
    start = 0
    while start < len(text):
        # A table's headings are shown again in each of its parts, so they need room.
        room = max(most_units - units_in(lead_in(text, start)), most_units // 2)
        end = _furthest(text, start, room)
        if end < len(text):
            end = _cut_around_blocks(text, start, _best_cut(text, start, end), end, most_units)
        if not text[start:end].isspace():
            yield start, end
        start = end


def block_at(text: str, cut: int) -> MarkdownBlock | None:
    """The block of code or the table that a cut falls inside, if there is one."""
    return next((it for it in _blocks(text) if it.start < cut < it.end), None) if cut else None


def lead_in(text: str, start: int) -> str:
    """The Markdown that must go before a part which starts here, for it to be read as it was."""
    block = block_at(text, start)
    return text[block.start : block.body] if block and block.body <= start else ""


@lru_cache(1)
def _blocks(text: str) -> list[MarkdownBlock]:
    # Only a text of several parts is parsed, so few Hosts need the import.
    from markdown_it import MarkdownIt

    starts = [0, *(it.end() for it in re.finditer(r"\r\n?|\n", text)), len(text)]
    blocks = []
    for token in MarkdownIt("js-default").disable("inline").parse(text):
        if token.type in ("fence", "table_open") and token.map:
            (first, end), is_code = token.map, token.type == "fence"
            body = starts[first + (1 if is_code else 2)]
            blocks.append(MarkdownBlock(starts[first], body, starts[end - 1], starts[end], is_code))
    return blocks


def _furthest(text: str, start: int, units: int) -> int:
    head = text[start : start + units].encode("utf-16-le", "replace")[: 2 * units]
    return start + len(head.decode("utf-16-le", "ignore"))


def _cut_around_blocks(text: str, start: int, cut: int, end: int, most_units: int) -> int:
    """Move a cut out of a block that one part can hold, and to a line's end in any other."""
    block = block_at(text, cut)
    if block is None:
        return cut
    if block.end <= end:
        return block.end
    fits_alone = block.end <= _furthest(text, block.start, most_units)
    # The last line of code is its closing fence, which must not be a part by itself.
    limit = min(end, block.last_line - 1) if block.is_code else end
    line = text.rfind("\n", max(start, block.body), limit) + 1
    if block.start > start and (fits_alone or not line):
        return block.start
    return line or cut


def _best_cut(text: str, start: int, end: int) -> int:
    for gap in ("\n\n", "\n", " "):
        if (found := text.rfind(gap, (start + end) // 2, end)) >= 0:
            return found + len(gap)
    cuts = range(end, end - _LONGEST_CLUSTER, -1)
    return next((cut for cut in cuts if not _joins(text[cut - 1], text[cut])), end)


def _joins(before: str, after: str) -> bool:
    """Whether the two are drawn as one: an accent, a skin tone or a joined emoji."""
    return _JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
