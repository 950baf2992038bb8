"""Cutting a text into parts that a chat service accepts."""

import unicodedata
from collections.abc import Iterator

_JOINER = "\u200d"
_LONGEST_CLUSTER = 32


def units_in(text: str) -> int:
    """Chat services count in UTF-16."""
    return len(text.encode("utf-16-le", "replace")) // 2


def spans(text: str, most_units: int) -> Iterator[tuple[int, int]]:
    """Slices that hold all of the text, but for any that would be only white space."""
    start = 0
    while start < len(text):
        head = text[start : start + most_units].encode("utf-16-le", "replace")[: 2 * most_units]
        end = start + len(head.decode("utf-16-le", "ignore"))
        if end < len(text):
            end = _best_cut(text, start, end)
        if not text[start:end].isspace():
            yield start, end
        start = end


def _best_cut(text: str, start: int, end: int) -> int:
    for gap in ("\n\n", "\n", " "):
        if (found := text.rfind(gap, (start + end) // 2, end)) >= 0:
            return found + len(gap)
    cuts = range(end, end - _LONGEST_CLUSTER, -1)
    return next((cut for cut in cuts if not _joins(text[cut - 1], text[cut])), end)


def _joins(before: str, after: str) -> bool:
    """Whether the two are drawn as one: an accent, a skin tone or a joined emoji."""
    return _JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
