"""Tells a sender's own words from those that they quote or forward (rule 29, outsiders' text).

A reply repeats the mail that it answers. The Conversation already holds that, so the repeat is left
out. Any other quotation is kept as an outsider's: whoever it names, no verdict proves its author.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ..base import Said

# The tests for a line's shape look at no more than this, which bounds their time.
LONGEST_LINE = 400
MAX_HEADER_LINES = 8

FORWARDED = re.compile(
    r"(^|[\s\[:])(fwd?|wg|tr|rv|enc|doorst|vs|vb|pd|转发|轉寄|転送)\s?[:\uff1a]|^i:|\(fwd\)$", re.I
)
_DIVIDER = re.compile(
    r"\W*(-{2,}\s*\w[\w' ]+\w\s*-{2,}|(begin )?forwarded message\b.*|original message"
    r"|anfang der weitergeleiteten nachricht|début du message (réexpédié|transféré)"
    r"|inicio del mensaje reenviado)\W*",
    re.I,
)
_WROTE = re.compile(
    r"(\b(wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|kirjoitti"
    r"|пишет|написал)\b[^:]*|写道|[\w.]@[\w.-]+>\)?)\s?[:\uff1a]\W*$",
    re.I,
)
_FIELD = re.compile(r"[\s*_]*(\w[\w -]{0,20}?)[\s*_]*[:\uff1a]")
_FROM = re.compile(r"(from|von|de|da|van|från|fra|od|от|发件人|差出人|보낸 사람)\W*[:\uff1a]", re.I)
_TIME = re.compile(r"\d:\d\d")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|<(https?|mailto):[^<>\s]*>")


class Words(NamedTuple):
    text: str
    has_others: bool
    # The quotation that ends the mail, if others wrote any of the mail. It is not in `text`.
    quotation: str = ""


def without_repeats(text: str, earlier: Sequence[Said]) -> Words:
    lines = text.split("\n")
    bare = [line[:LONGEST_LINE].lstrip("> \t").strip() for line in lines]
    framing = _framing(bare)
    quoted = _quoted(lines, framing)
    if not any(quoted):
        return Words(text, False)
    end = len(lines)
    while end and (quoted[end - 1] or not lines[end - 1].strip(" \t\xa0_-")):
        end -= 1
    known = "\n".join(_letters(it.text) for it in earlier)
    trusted = "\n".join(_letters(it.text) for it in earlier if it.trusted)
    # Quotations between the sender's lines stay, since the answers make no sense without them.
    repeats = [
        letters in (trusted if number < end else known)
        for number, line in enumerate(lines)
        if quoted[number] and not framing[number] and (letters := _letters(line))
    ]
    own = "\n".join(line for number, line in enumerate(lines[:end]) if not framing[number]).strip()
    if own and repeats and all(repeats):
        return Words(own, False)
    if not repeats:
        # Lines that only look like a header may be the sender's own, so they stay in place.
        return Words(text, True)
    quotation = "\n".join(re.sub(r"^\s*> ?", "", line) for line in lines[end:])
    return Words("\n".join(lines[:end]), True, quotation.strip())


def _letters(text: str) -> str:
    """What stays the same when a mail program wraps, indents or restyles a text."""
    return re.sub(r"[\W_]+", "", _LINK_TARGET.sub("", text)).casefold()


def _framing(bare: list[str]) -> list[bool]:
    """The lines with which a mail program introduces a quotation."""
    framing = [False] * len(bare)
    for number, line in enumerate(bare):
        if framing[number]:
            continue
        if _DIVIDER.fullmatch(line):
            framing[number] = True
        elif _WROTE.search(line):
            framing[number] = True
            # A long "On DATE, NAME wrote:" is wrapped.
            above = bare[number - 1] if number else ""
            if _TIME.search(above) and not _TIME.search(line):
                framing[number - 1] = True
        elif size := _header_lines(bare[number : number + MAX_HEADER_LINES]):
            framing[number : number + size] = [True] * size
    return framing


def _header_lines(lines: list[str]) -> int:
    """How many of these lines are a copy of a mail's header, as Outlook puts above a quotation."""
    fields = list(takewhile(_FIELD.match, lines))
    if len(fields) < 2:
        return 0
    # In a language that we do not know, the time tells it from the fields of a signature.
    is_dated = len(fields) > 2 and "@" in fields[0] and _TIME.search("".join(fields[1:3]))
    return len(fields) if is_dated or _FROM.match(fields[0].lstrip("*_ ")) else 0


def _quoted(lines: list[str], framing: list[bool]) -> list[bool]:
    """A quotation's lines start with `>`. If those after its framing do not, it runs to the end."""
    quoted: list[bool] = []
    is_introduced = False
    for number, line in enumerate(lines):
        is_marked = line.lstrip().startswith(">")
        if is_introduced and line.strip() and not (is_marked or framing[number]):
            return quoted + [True] * (len(lines) - number)
        quoted.append(is_marked or framing[number])
        if line.strip():
            is_introduced = framing[number] and not is_marked
    return quoted
