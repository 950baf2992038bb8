"""How one text differs from another, in bounded time and at a length that a model can read."""

import re
from collections import Counter
from difflib import unified_diff

MAX_CHARACTERS = 8000
# Matching lines in order takes quadratic time or worse, so more than this are only counted.
_MAX_MATCHED_LINES = 400
_CONTEXT_LINES = 2
_MAX_LINE_CHARACTERS = 400
_BREAKS = re.compile(r"(?<=[.!?] )|(?<=,)(?= ?[\"{\[])|(?<=>)(?=<)")


def difference(old: str | None, new: str) -> str:
    """Describe how the texts differ. `old` is None if it has been erased."""
    if old is None:
        return cut(f"What it said before has been erased. It now says:\n{new}")
    before, after = _lines(old), _lines(new)
    start = max(_shared(before, after) - _CONTEXT_LINES, 0)
    before, after = before[start:], after[start:]
    if end := max(_shared(before[::-1], after[::-1]) - _CONTEXT_LINES, 0):
        before, after = before[:-end], after[:-end]
    if max(len(before), len(after)) <= _MAX_MATCHED_LINES:
        lines = list(unified_diff(before, after, n=_CONTEXT_LINES, lineterm=""))[3:]
        lines = ["..." if line.startswith("@@") else line for line in lines]
    else:
        was, now = Counter(before), Counter(after)
        # What is new comes first, in case the end is cut.
        lines = [f"+{line}" for line in now - was] + [f"-{line}" for line in was - now]
    return cut("\n".join(lines) or "Only the order of its lines has changed.")


def cut(text: str) -> str:
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[:MAX_CHARACTERS]}\n[{len(text) - MAX_CHARACTERS:,} more characters are left out]"


def _lines(text: str) -> list[str]:
    """Long lines are split, so that a change far into a paragraph or a line of JSON is shown."""
    most, lines = _MAX_LINE_CHARACTERS, []
    for line in text.split("\n") if text else ():
        for part in _BREAKS.split(line) if len(line) > most else [line]:
            lines += [part[at : at + most] for at in range(0, len(part) or 1, most)]
    return lines


def _shared(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))
