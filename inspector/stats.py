"""What a journal is made of, and which Sources wake its bots."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from ..core.kernel.reader import Disk
from ..core.kernel.times import moment_or_none
from ..core.sources.facts import SourceAdmitted
from ..core.sources.rows import Origin, Verdict
from ..core.sources.tables import SOURCES
from ..core.turns.facts import TurnStarted
from .log import FactFilter, Progress, between, no_progress

# Outside senders choose topics, so the number of them that is counted needs a bound.
MAX_TOPICS = 1000
OTHER_TOPICS = "(others)"


class TypeCount(Struct, frozen=True):
    type: str
    facts: int
    text_bytes: int


class SourceCount(Struct, frozen=True):
    """`turns` counts those that such a Source was the first to wake."""

    bot: str
    kind: str
    topic: str
    rule: str
    sources: int
    turns: int


class Stats(Struct, frozen=True):
    facts: int
    first_at: datetime | None
    last_at: datetime | None
    types: list[TypeCount]
    sources: list[SourceCount]


class _Sort(NamedTuple):
    bot: str
    kind: str
    topic: str
    rule: str


def stats(disk: Disk, after: int = 0, bot: str = "", progress: Progress = no_progress) -> Stats:
    facts, sizes = Counter[str](), Counter[str]()
    sources, turns = Counter[_Sort](), Counter[_Sort]()
    topics, wanted = set[str](), FactFilter(bot=bot)
    first_at = last_at = None

    def sort_of(origin: Origin, verdict: Verdict) -> _Sort:
        topic = origin.topic or origin.status
        if len(topics) < MAX_TOPICS:
            topics.add(topic)
        topic = topic if topic in topics or not origin.topic else OTHER_TOPICS
        return _Sort(origin.bot, origin.kind, topic, verdict.rule)

    for record in between(disk, after, disk.last_seq(), progress):
        if not wanted.takes(disk, record):
            continue
        fact, first_at, last_at = record.fact, first_at or record.at, record.at
        facts[record.type] += 1
        sizes[record.type] += len(record.text.encode())
        if isinstance(fact, SourceAdmitted):
            sources[sort_of(fact.origin, fact.verdict)] += 1
        elif isinstance(fact, TurnStarted) and fact.woke_by:
            waker = disk.need(SOURCES, fact.woke_by[0])
            turns[sort_of(waker.origin, waker.verdict)] += 1
    order = sorted({*sources, *turns}, key=lambda it: (it.bot, -turns[it], -sources[it], it))
    return Stats(
        facts.total(),
        moment_or_none(first_at),
        moment_or_none(last_at),
        [TypeCount(name, count, sizes[name]) for name, count in facts.most_common()],
        [SourceCount(*it, sources[it], turns[it]) for it in order],
    )
