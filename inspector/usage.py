"""Tokens and money, added up from the model calls that the journal holds."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from msgspec import Struct

from ..core.channels.voice import VoiceTranscribed
from ..core.kernel import ids
from ..core.kernel.reader import Disk, Reader
from ..core.kernel.times import moment
from ..core.sources.facts import SourceAdmitted
from ..core.sources.tables import SOURCES
from ..core.transcripts.facts import ModelCalled
from ..core.turns.rows import Turn
from ..core.turns.tables import TURNS
from .log import Progress, between, last_seq_before, no_progress

By = Literal["bot", "day", "assignment", "rule", "model"]
NO_RULE = "(none)"


class Spent(Struct):
    """`input_tokens` leaves out `cached_tokens`. `money` is that of the `priced_calls`."""

    bot: str | None = None
    day: date | None = None
    assignment_id: str | None = None
    title: str | None = None
    rule: str | None = None
    model: str | None = None
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    priced_calls: int = 0
    money: float = 0

    def add(self, call: ModelCalled | VoiceTranscribed) -> None:
        self.calls += 1
        self.input_tokens += call.usage.input_tokens - call.usage.cached_tokens
        self.cached_tokens += call.usage.cached_tokens
        self.output_tokens += call.usage.output_tokens
        self.priced_calls += call.money > 0
        self.money += call.money


class Spending(Struct, frozen=True):
    items: list[Spent]
    total: Spent


class _Group(NamedTuple):
    bot: str
    day: str
    assignment: int
    rule: str
    model: str


def with_bot(by: Collection[By]) -> set[By]:
    """Assignments and rules belong to a bot, so either also groups by bot."""
    return {*by, "bot"} if "assignment" in by or "rule" in by else set(by)


class Charge(NamedTuple):
    """One call and whom it is charged to. A voice note is transcribed before any Turn has it."""

    call: ModelCalled | VoiceTranscribed
    day: date
    bot: str
    turn: int
    assignment: int
    rule: str


def charges(
    disk: Disk,
    since: float,
    until: float | None = None,
    *,
    bot: str = "",
    with_rules: bool = True,
    progress: Progress = no_progress,
) -> Iterator[Charge]:
    """Each call of a period. Finding its rule takes more reading, and may be left out."""
    turn_of = lru_cache(1024)(partial(disk.need, TURNS))
    rule_of = lru_cache(1024)(lambda id: waking_rule(disk, turn_of(id)) if id else NO_RULE)
    last = disk.last_seq() if until is None else last_seq_before(disk, until)
    for record in between(disk, last_seq_before(disk, since), last, progress):
        if isinstance(call := record.fact, ModelCalled):
            row = turn_of(call.turn)
            spender, turn, assignment = row.bot, row.id, row.assignment
        elif isinstance(call, VoiceTranscribed):
            spender, turn, assignment = call.bot, 0, 0
        else:
            continue
        if bot in ("", spender):
            rule = rule_of(turn) if with_rules else ""
            yield Charge(call, moment(record.at).date(), spender, turn, assignment, rule)


def spending(
    disk: Disk,
    by: Collection[By],
    since: float = 0,
    bot: str = "",
    progress: Progress = no_progress,
) -> Spending:
    by = with_bot(by)
    groups, total = defaultdict[_Group, Spent](Spent), Spent()
    for charge in charges(disk, since, bot=bot, with_rules="rule" in by, progress=progress):
        group = _Group(
            charge.bot if "bot" in by else "",
            charge.day.isoformat() if "day" in by else "",
            charge.assignment if "assignment" in by else 0,
            charge.rule,
            charge.call.model if "model" in by else "",
        )
        groups[group].add(charge.call)
        total.add(charge.call)
    return Spending([_named(disk, group, groups[group]) for group in sorted(groups)], total)


def _named(reader: Reader, group: _Group, spent: Spent) -> Spent:
    spent.bot, spent.rule, spent.model = group.bot or None, group.rule or None, group.model or None
    spent.day = date.fromisoformat(group.day) if group.day else None
    if group.assignment:
        spent.assignment_id = ids.public(ids.ASSIGNMENT, group.assignment)
        spent.title = reader.text(group.assignment)
    return spent


def waking_rule(reader: Reader, turn: Turn) -> str:
    """The Policy rule that a Turn's cost is charged to.

    For an Orchestrator, it is the rule of the first Source that woke it. For an Assignment, it is
    the rule that began its chain of Turns, or else the chain that created the Assignment.
    """
    if not turn.assignment:
        return reader.need(SOURCES, turn.woke_by[0]).verdict.rule
    return _first_rule(reader, turn.id) or _first_rule(reader, turn.assignment) or NO_RULE


def _first_rule(reader: Reader, seq: int) -> str:
    rule = ""
    while seq:
        record = reader.record(seq)
        if isinstance(record.fact, SourceAdmitted):
            rule = record.fact.verdict.rule
            if record.fact.origin.depth == 0:
                break
        seq = record.cause
    return rule
