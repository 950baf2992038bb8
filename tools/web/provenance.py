"""Whether a URL was given to a bot word for word. One that a model composed could carry data out.

Each answer is read from the journal, so it holds across restarts and ends when the text is erased.
"""

import re

from msgspec import DecodeError, Struct, json

from ...core.assignments.rows import assignments_index
from ...core.conversations.rows import messages_index
from ...core.kernel.reader import Reader
from ...core.settings.profile import Profile
from ...core.sources.facts import SourceAdmitted
from ...core.transcripts.facts import ToolFinished
from ...core.transcripts.rows import transcript_index
from ...core.turns.rows import Turn, transcript_of

# How far back to look. The rules wait for the answer, so each search has a bound.
RECENT_MESSAGES = 1000
RECENT_ENTRIES = 200
RECENT_ASSIGNMENTS = 5
_URL = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)
# A run of quoted lines, with the line in which a channel says whose they are, if there is one.
_QUOTATION = re.compile(r"^(?P<whose>\[.*\]\n)?(?:[ \t]*>.*\n?)+", re.MULTILINE)
_PUNCTUATION = ".,;:!?'*_)]}»”’。"  # noqa: RUF001


class _Hit(Struct):
    url: str


class _Hits(Struct):
    results: list[_Hit] = []


def is_given(reader: Reader, turn: Turn, profile: Profile, url: str) -> bool:
    return (
        is_written_in(profile.persona, url)
        or any(is_written_in(schedule.text, url) for schedule in profile.schedules)
        or came_from_search(reader, turn, url)
        or came_from_owner(reader, turn, url)
    )


def came_from_owner(reader: Reader, turn: Turn, url: str) -> bool:
    """Whether an owner, or a sender whom the profile trusts, wrote it in this Conversation."""
    index = messages_index(turn.bot, turn.conversation)
    for record in map(reader.record, reader.scan(index, 0, RECENT_MESSAGES, newest_first=True)):
        fact = record.fact
        is_owners = (
            isinstance(fact, SourceAdmitted) and fact.origin.is_person and fact.origin.trusted
        )
        if (
            is_owners
            and is_written_in(record.text, url)
            and is_written_in(_peoples(record.text), url)
        ):
            return True
    return False


def _peoples(text: str) -> str:
    """Without what may be the bot's own words, which come back in a reply to its message."""

    def kept(quotation: re.Match[str]) -> str:
        whose = quotation["whose"] or ""
        return quotation[0] if ", by " in whose and not whose.endswith(", by you]\n") else ""

    return _QUOTATION.sub(kept, text)


def came_from_search(reader: Reader, turn: Turn, url: str) -> bool:
    """Whether it is the address of a result, of a recent search in this Conversation."""
    here = turn.bot, turn.conversation
    recent = reader.scan(assignments_index(*here), 0, RECENT_ASSIGNMENTS, newest_first=True)
    for assignment in dict.fromkeys((turn.assignment, 0, *recent)):
        index = transcript_index(transcript_of(*here, assignment))
        for record in map(reader.record, reader.scan(index, 0, RECENT_ENTRIES, newest_first=True)):
            is_search = isinstance(record.fact, ToolFinished) and record.fact.tool == "web_search"
            if is_search and _as_sent(url) in _addresses_in(record.text):
                return True
    return False


def _addresses_in(result: str) -> list[str]:
    try:
        return [_as_sent(hit.url) for hit in json.decode(result, type=_Hits).results]
    except DecodeError:  # it was erased
        return []


def is_written_in(text: str, url: str) -> bool:
    """Whether the text has this whole URL, with nothing after it but a sentence's punctuation."""
    wanted = _as_sent(url)
    if not wanted or wanted not in text:
        return False
    # The label of a Markdown link may be a URL too.
    for written in _URL.findall(text.replace("](", " ")):
        shortest = max(len(written.rstrip(_PUNCTUATION)), len(written) - 5)
        if any(_as_sent(written[:end]) == wanted for end in range(shortest, len(written) + 1)):
            return True
    return False


def _as_sent(url: str) -> str:
    """A server never sees the fragment, nor whether a bare host had a slash after it."""
    url = url.strip().partition("#")[0]
    return url.removesuffix("/") if url.count("/") == 3 and "?" not in url else url
