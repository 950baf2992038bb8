"""The little Markdown that is shown as style: code, bold and headings.

Adapters send styles beside the text, never as markup in it. So all else stays as it was typed,
no text can be malformed, and no link hides its address.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from ...core.outbox.content import Outgoing, is_fence

# Telegram ignores styles past this many, and Slack refuses blocks that grow too large.
MAX_RUNS = 100

_HEADING = re.compile(r"#{1,6} (\S.*)", re.DOTALL)
_INLINE = re.compile(
    r"(?<!`)`(?P<code>[^`]+)`(?!`)"
    r"|(?<![\w*/])\*\*(?P<bold>[^\s*`](?:[^*`]*[^\s*`])?)\*\*(?![\w*/])"
)


class Run(NamedTuple):
    text: str
    style: Literal["plain", "bold", "code", "pre"]


def runs_of(outgoing: Outgoing) -> list[Run]:
    if not outgoing.is_markdown:
        head, newline, rest = outgoing.text.partition("\n")
        return [run for run in (Run(head + newline, "plain"), Run(rest, "pre")) if run.text]
    pieces = (run for run in _pieces(outgoing.text, outgoing.starts_in_code) if run.text)
    runs = [
        Run("".join(run.text for run in same), style)
        for style, same in groupby(pieces, lambda run: run.style)
    ]
    is_usable = len(runs) <= MAX_RUNS and any(run.text.strip() for run in runs)
    return runs if is_usable else [Run(outgoing.text, "plain")]


def _pieces(text: str, in_code: bool) -> Iterator[Run]:
    for line in re.split(r"(?<=\n)", text):
        if is_fence(line):
            in_code = not in_code
        elif in_code:
            yield Run(line, "pre")
        elif heading := _HEADING.fullmatch(line):
            yield from (Run(run.text, "bold") for run in _inline(heading[1]))
        else:
            yield from _inline(line)


def _inline(line: str) -> Iterator[Run]:
    start = 0
    for found in _INLINE.finditer(line):
        yield Run(line[start : found.start()], "plain")
        yield Run(found["code"], "code") if found["code"] else Run(found["bold"], "bold")
        start = found.end()
    yield Run(line[start:], "plain")
