"""`search_conversation`: finding what was said before, however much has been compacted since."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ..core import ids
from ..core.facts.sources import MessageSent, SourceAdmitted
from ..core.facts.steps import HarvestShown, SourcesRead
from ..core.home import Home
from ..core.record import Record
from ..core.rows import Turn
from ..core.tables import messages_index, transcript_index
from ..core.tool import ORCHESTRATOR, Tool
from ..core.view import View
from ..core.views import moment
from ..core.world import Change, World
from .base import OutsideTool, TurnWorkplace

HITS = 8
AROUND_CHARACTERS = 150


class Search(Struct):
    words: Annotated[str, Meta(pattern=r"\S", max_length=200, description="All must occur.")]
    before: Annotated[str, Meta(description="An id from the last result, to go further back.")] = ""


class Found(Change, frozen=True):
    """The Turn has now read these Sources, and is trusted no more than they are (rule 29)."""

    turn: int
    sources: tuple[int, ...]
    result: dict[str, object]

    def decide(self, world: World) -> object:
        if self.sources:
            world.emit(SourcesRead(self.turn, self.sources))
        return self.result


def _past(view: View, turn: Turn, before: int) -> Iterator[Record]:
    """The messages, and the other Sources that Turns were shown, newest first."""
    messages = view.walk(messages_index(turn.bot, turn.conversation), before, newest_first=True)
    entries = view.walk(transcript_index(turn.transcript), before, newest_first=True)
    for record in map(view.record, merge(messages, entries, reverse=True)):
        if isinstance(record.fact, SourceAdmitted | MessageSent):
            yield record
        elif isinstance(record.fact, HarvestShown):
            for shown in map(view.record, (it.source for it in reversed(record.fact.shown))):
                assert isinstance(shown.fact, SourceAdmitted)
                if shown.fact.origin.kind != "message":
                    yield shown


def _hit(record: Record, word: re.Pattern[str]) -> dict[str, object]:
    fact, found = record.fact, word.search(record.text)
    assert found and isinstance(fact, SourceAdmitted | MessageSent)
    is_source = isinstance(fact, SourceAdmitted)
    start = max(found.start() - AROUND_CHARACTERS, 0)
    return {
        "id": ids.public(ids.SOURCE if is_source else ids.MESSAGE, record.seq),
        "at": moment(record.at).isoformat(timespec="seconds"),
        "author": fact.origin.author if isinstance(fact, SourceAdmitted) else fact.author,
        "text": record.text[start : found.end() + AROUND_CHARACTERS],
    }


def _search(view: View, turn: Turn, given: Search) -> Found:
    words = [re.compile(re.escape(word), re.IGNORECASE) for word in given.words.split()]
    prefix = ids.MESSAGE if given.before.startswith(ids.MESSAGE) else ids.SOURCE
    past = _past(view, turn, ids.parse(prefix, given.before) if given.before else 0)
    matches = (it for it in past if all(word.search(it.text) for word in words))
    hits = list(islice((it for it in matches if it.seq not in turn.source_ids), HITS + 1))
    sources = {it.seq for it in hits[:HITS] if isinstance(it.fact, SourceAdmitted)}
    result = {"hits": [_hit(it, words[0]) for it in hits[:HITS]], "more": len(hits) > HITS}
    return Found(turn.id, tuple(sorted(sources)), result)


async def _run(place: TurnWorkplace, given: Search) -> Found:
    return await asyncio.to_thread(_search, place.disk, place.turn, given)


SEARCH_CONVERSATION = OutsideTool(
    name="search_conversation",
    description="Search this Conversation's whole past, newest first. read_inbox(id) opens a hit.",
    arguments=Search,
    roles=ORCHESTRATOR,
    default="allow",
    exempt=True,
    safe_to_repeat=True,
    run=_run,
)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    return (SEARCH_CONVERSATION,)
