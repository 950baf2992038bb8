"""`search_conversation`: finding what was said before, however much has been compacted since."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ...core.conversations.facts import MessageSent
from ...core.conversations.rows import messages_index
from ...core.kernel import ids
from ...core.kernel.reader import Reader
from ...core.kernel.record import Record
from ...core.kernel.times import moment
from ...core.kernel.world import Change, World
from ...core.settings.home import Home
from ...core.sources.facts import SourceAdmitted
from ...core.tool import ORCHESTRATOR, Tool
from ...core.transcripts.facts import HarvestShown, SourcesRead
from ...core.transcripts.rows import transcript_index
from ...core.turns.rows import Turn
from ..base import OutsideTool, TurnWorkplace

HITS = 8
AROUND_CHARACTERS = 150


class SearchConversationArguments(Struct):
    words: Annotated[str, Meta(pattern=r"\S", max_length=200)]
    before: Annotated[str, Meta(description="A hit's id, to go further back.")] = ""


class RecordSearchHits(Change, frozen=True):
    """The Turn has now read these Sources, and is trusted no more than they are (rule 29)."""

    turn: int
    sources: tuple[int, ...]
    result: dict[str, object]

    def decide(self, world: World) -> object:
        if self.sources:
            world.emit(SourcesRead(self.turn, self.sources))
        return self.result


def _past(reader: Reader, turn: Turn, before: int) -> Iterator[Record]:
    """The messages, and the other Sources that Turns were shown, newest first."""
    messages = reader.walk(messages_index(turn.bot, turn.conversation), before, newest_first=True)
    entries = reader.walk(transcript_index(turn.transcript), before, newest_first=True)
    for record in map(reader.record, merge(messages, entries, reverse=True)):
        if isinstance(record.fact, SourceAdmitted | MessageSent):
            yield record
        elif isinstance(record.fact, HarvestShown):
            for shown in map(reader.record, (it.source for it in reversed(record.fact.shown))):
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


def _search(reader: Reader, turn: Turn, given: SearchConversationArguments) -> RecordSearchHits:
    words = [re.compile(re.escape(word), re.IGNORECASE) for word in given.words.split()]
    prefix = ids.MESSAGE if given.before.startswith(ids.MESSAGE) else ids.SOURCE
    past = _past(reader, turn, ids.parse(prefix, given.before) if given.before else 0)
    matches = (it for it in past if all(word.search(it.text) for word in words))
    hits = list(islice((it for it in matches if it.seq not in turn.source_ids), HITS + 1))
    sources = {it.seq for it in hits[:HITS] if isinstance(it.fact, SourceAdmitted)}
    result = {"hits": [_hit(it, words[0]) for it in hits[:HITS]], "more": len(hits) > HITS}
    return RecordSearchHits(turn.id, tuple(sorted(sources)), result)


async def _run(place: TurnWorkplace, given: SearchConversationArguments) -> RecordSearchHits:
    return await asyncio.to_thread(_search, place.disk, place.turn, given)


SEARCH_CONVERSATION = OutsideTool(
    name="search_conversation",
    description="Search this Conversation's past for all the words. read_inbox opens a hit.",
    arguments=SearchConversationArguments,
    roles=ORCHESTRATOR,
    default="allow",
    exempt=True,
    safe_to_repeat=True,
    run=_run,
)


def tools(home: Home, bot: str) -> Iterable[Tool]:
    return (SEARCH_CONVERSATION,)
