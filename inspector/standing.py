"""How a Source or a Turn stands now, and what it is waiting for."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from ..core.assignments.slots import turn_slots
from ..core.bots.rows import Bot, bot_row
from ..core.budgets.rules import has_room, spent_budget
from ..core.budgets.settings import HostBudget
from ..core.kernel import ids
from ..core.kernel.agenda import Agenda, Waiting
from ..core.kernel.reader import Disk, Reader
from ..core.kernel.times import DAY_SECONDS, day_of, moment
from ..core.lifecycle.rows import host_row
from ..core.merge_requests.rows import TRIALS
from ..core.settings.home import Home
from ..core.settings.profile import Limits
from ..core.sources.rows import Source
from ..core.sources.tables import SOURCES, sources_index
from ..core.turns.harvest import causes
from ..core.turns.rows import Turn
from ..core.turns.tables import TURNS

Awaited = Literal[
    "reading", "next_turn", "digest", "cooldown", "resume", "budget", "trial", "turn", "host"
]


class Standing(Struct, frozen=True):
    """`waits_for` is set for a pending Source; `until` is the latest that the wait can end."""

    state: str
    summary: str
    waits_for: Awaited | None = None
    until: datetime | None = None
    # The Turn that took a Source, or that it waits behind.
    turn_id: str | None = None


def standing_of(reader: Disk, seq: int, home: Home | None, now: float | None) -> Standing | None:
    if turn := reader.get(TURNS, seq):
        return _of_turn(reader, turn)
    if not (source := reader.get(SOURCES, seq)):
        return None
    if source.state == "pending":
        return _of_pending(reader, source, home, time.time() if now is None else now)
    taker = ids.optional(ids.TURN, source.turn)
    cause = f"{taker} did not succeed" if taker else "its chain of Turns was at its bound"
    summary = {
        "observed": f"{taker} has taken it, and has not ended.",
        "handled": f"{taker} handled it.",
        "needs_repair": f"It waits for `wakeful retry` or `wakeful dismiss`: {cause}.",
        "dismissed": "It was set aside.",
    }[source.state]
    return Standing(source.state, summary, turn_id=taker)


def _of_turn(reader: Reader, turn: Turn) -> Standing:
    reason = f": {reader.text(turn.reason).rstrip('.')}" if turn.reason else ""
    tokens = turn.usage.input_tokens + turn.usage.output_tokens
    verb = {"running": "is running", "held": "is held", "stopped": "was stopped"}
    spent = f"{turn.steps} step{'s' * (turn.steps != 1)}, {tokens:,} tokens"
    return Standing(turn.state, f"It {verb.get(turn.state, turn.state)} ({spent}){reason}.")


def _of_pending(reader: Disk, source: Source, home: Home | None, now: float) -> Standing:
    rule, bot = source.verdict.rule, source.origin.bot
    if source.is_silent:
        summary = f"Rule {rule} made it silent: it waits until {bot} reads it on purpose."
        return Standing("pending", summary, "reading")
    if source.verdict.wake != "digest" and not source.wakes_now:
        wake, where = source.verdict.wake, source.conversation
        summary = f"Rule {rule} made it {wake}: it waits for a Turn in {where} for another reason."
        return Standing("pending", summary, "next_turn")
    if not _is_plainly_ready(reader, source, now):
        waiting = _waiting_with(source, reader.live_rows(SOURCES))
        if not causes(waiting, now):
            return _in_digest(source, waiting)
    if host_row(reader).paused or bot_row(reader, bot).paused:
        who = "The Host" if host_row(reader).paused else bot
        return Standing("pending", f"{who} is paused: it waits for `wakeful resume`.", "resume")
    if home and bot not in home.profiles:
        return Standing("pending", f"It waits until the home has a profile for {bot}.", "resume")
    on_trial = {(it.bot, it.conversation) for it in reader.live_rows(TRIALS)}
    if (bot, source.conversation) in on_trial and not source.origin.is_person:
        summary = "It waits for set-up and the check to pass on the target."
        return Standing("pending", summary, "trial")
    if not _has_room(reader, source, home, now):
        summary = f"Today's budget is spent: it waits until {bot}'s is raised, or renews."
        return Standing("pending", summary, "budget", moment((day_of(now) + 1) * DAY_SECONDS))
    if turn := _turn_before(reader, source, home):
        id = ids.public(ids.TURN, turn.id)
        summary = f"It waits for {bot} to finish {id}, which is {turn.state}."
        return Standing("pending", summary, "turn", turn_id=id)
    return Standing("pending", "It is ready, and waits only for a running Host.", "host")


def _turn_before(reader: Disk, source: Source, home: Home | None) -> Turn | None:
    """The Turn of its own Conversation, or else the oldest of those that take the bot's slots."""
    turns = _turns_of(reader, source.origin.bot)
    if own := [turn for turn in turns if turn.conversation == source.conversation]:
        return own[0]
    limits = home.profiles[source.origin.bot].limits if home else Limits()
    running = [turn for turn in turns if not turn.hold]
    return running[0] if len(running) >= turn_slots(limits, source.origin.is_person) else None


def told_budget(bot: Bot, now: float) -> HostBudget | None:
    """The size of the budget that the Host has said today is spent, if it has."""
    day, _, budget = bot.told_spent.partition("/")
    if day != str(day_of(now)):
        return None
    tokens, _, money = budget.partition("/")
    return HostBudget(
        None if tokens == "None" else int(tokens), None if money == "None" else float(money)
    )


def _is_plainly_ready(reader: Disk, source: Source, now: float) -> bool:
    """Whether the oldest of a backlog wake its Conversation, so that the rest need no reading."""
    if source.wakes_now:
        return True
    oldest = reader.scan(sources_index(source.origin.bot, "pending"))
    waiting = _waiting_with(source, (reader.need(SOURCES, id) for id in oldest))
    # If a rule's count was changed, later Sources could overturn this, so it is not certain.
    counts = ({it.verdict.count for it in group.values()} for group in causes(waiting, now))
    return any(len(it) == 1 for it in counts)


def _has_room(reader: Disk, source: Source, home: Home | None, now: float) -> bool:
    bot = bot_row(reader, source.origin.bot)

    def may_spend(for_person: bool) -> bool:
        if home:
            return not spent_budget(reader, home, bot.id, now, for_person)
        told = told_budget(bot, now)
        return not told or has_room(bot, told, now, for_person)

    if may_spend(for_person=False):
        return True
    return may_spend(for_person=True) and bool(
        _waiting_with(source, [source]).people
        or _waiting_with(source, reader.live_rows(SOURCES)).people
    )


def _waiting_with(source: Source, others: Iterable[Source]) -> Waiting:
    """Those of `others` that wait in the Source's Conversation."""
    agenda, bot, where = Agenda(), source.origin.bot, source.conversation
    for other in others:
        if other.conversation == where and other.origin.bot == bot:
            agenda.watch_source(None, other)
    return agenda.by_bot[bot].waiting.get(where) or Waiting()


def _turns_of(reader: Disk, bot: str) -> list[Turn]:
    return [turn for turn in reader.live_rows(TURNS) if turn.bot == bot and not turn.assignment]


def _in_digest(source: Source, waiting: Waiting) -> Standing:
    rule, where = source.verdict.rule, source.conversation
    digest = waiting.digests[rule]
    oldest = next(iter(digest.values()))
    if oldest.verdict.cooldown_seconds:
        return Standing("pending", f"Rule {rule} is cooling down.", "cooldown", moment(digest.due))
    summary = (
        f"It waits for the digest of rule {rule} in {where}, which has {len(digest)} of"
        f" {oldest.verdict.count} Sources, or for its age."
    )
    return Standing("pending", summary, "digest", moment(digest.due))
