"""Live work, arranged for quick decisions. All of it follows from the live rows."""

from collections import defaultdict
from heapq import heappop, heappush

from ..sources.rows import Source
from ..turns.rows import Turn

Sources = dict[int, Source]


class Digest(Sources):
    """The pending Sources of one digest rule. Each keeps the count and age that it came with."""

    __slots__ = ("_dues",)

    def __init__(self) -> None:
        # A heap. A Source that has left stays in it until it comes to the top.
        self._dues: list[tuple[float, int]] = []

    def add(self, source: Source) -> None:
        self[source.id] = source
        heappush(self._dues, (source.due, source.id))

    @property
    def due(self) -> float:
        while self._dues[0][1] not in self:
            heappop(self._dues)
        return self._dues[0][0]

    def is_ripe(self, now: float) -> bool:
        oldest, newest = next(iter(self.values())), next(reversed(self.values()))
        return (
            0 < oldest.verdict.count <= len(self)
            or 0 < newest.verdict.count <= len(self)
            or self.due <= now
            # The clock has gone back by more than the digest's whole wait.
            or any(it.admitted_at - it.verdict.seconds > now for it in (oldest, newest))
        )


class Waiting:
    """The pending Sources of one Conversation, oldest first, without the silent ones."""

    __slots__ = ("all", "coalesced", "digests", "outsiders", "people", "served_seq", "waking")

    def __init__(self) -> None:
        self.all: Sources = {}
        self.people: Sources = {}
        # How many are news from outside.
        self.outsiders = 0
        self.waking: Sources = {}
        self.digests: dict[str, Digest] = {}
        self.coalesced: dict[str, Sources] = {}
        # Sources that a Turn left count as waiting only since then, so a backlog starves no one.
        self.served_seq = 0

    def add(self, source: Source) -> None:
        self.all[source.id] = source
        self.outsiders += source.origin.is_outside_news
        if source.wakes_now:
            (self.people if source.origin.is_person else self.waking)[source.id] = source
        elif source.verdict.wake == "digest":
            rule = source.verdict.rule
            (self.digests.get(rule) or self.digests.setdefault(rule, Digest())).add(source)
        if key := source.verdict.coalesce:
            self.coalesced.setdefault(key, {})[source.id] = source

    def remove(self, source: Source) -> None:
        del self.all[source.id]
        self.outsiders -= source.origin.is_outside_news
        if source.wakes_now:
            del (self.people if source.origin.is_person else self.waking)[source.id]
        elif source.verdict.wake == "digest":
            _leave(self.digests, source.verdict.rule, source)
        if key := source.verdict.coalesce:
            _leave(self.coalesced, key, source)

    @property
    def can_wake(self) -> bool:
        return bool(self.people or self.waking or self.digests)


def _leave(groups: dict[str, Sources] | dict[str, Digest], name: str, source: Source) -> None:
    del groups[name][source.id]
    if not groups[name]:
        del groups[name]


class BotAgenda:
    """One bot's live work."""

    __slots__ = ("can_wake", "passed_over", "pending", "running", "turns", "waiting")

    def __init__(self) -> None:
        self.waiting: dict[str, Waiting] = {}
        self.can_wake: dict[str, Waiting] = {}
        self.pending = 0
        # The Turns in a row that went to people while other work was ready.
        self.passed_over = 0
        # The Orchestrator's live Turns, and those of them that are not held.
        self.turns: dict[int, Turn] = {}
        self.running: set[int] = set()


class Agenda:
    def __init__(self) -> None:
        self.by_bot: defaultdict[str, BotAgenda] = defaultdict(BotAgenda)
        # The Turns and the clones under way that hold a slot, and the Turns that wait for one.
        self.slots: set[int] = set()
        self.slot_queue: dict[int, None] = {}
        # What has changed since the rules last looked.
        self.changed_bots: dict[str, None] = {}
        self.slot_freed = False

    def watch_source(self, old: Source | None, new: Source | None) -> None:
        if old and old.state == "pending" and not old.is_silent:
            bot_agenda, name = self.by_bot[old.origin.bot], old.conversation
            waiting = bot_agenda.waiting[name]
            waiting.remove(old)
            bot_agenda.pending -= 1
            if not waiting.can_wake:
                bot_agenda.can_wake.pop(name, None)
            if not waiting.all:
                del bot_agenda.waiting[name]
        if new and new.state == "pending" and not new.is_silent:
            bot_agenda, name = self.by_bot[new.origin.bot], new.conversation
            waiting = bot_agenda.waiting.get(name) or bot_agenda.waiting.setdefault(name, Waiting())
            waiting.add(new)
            bot_agenda.pending += 1
            if waiting.can_wake:
                bot_agenda.can_wake[name] = waiting
                self.changed_bots[new.origin.bot] = None

    def put_in_order(self) -> None:
        """After a rollback, which puts Sources back at the ends of their groups."""
        for bot_agenda in self.by_bot.values():
            for it in bot_agenda.waiting.values():
                groups = it.all, it.people, it.waking, *it.digests.values(), *it.coalesced.values()
                for group in groups:
                    ordered = sorted(group.items())
                    group.clear()
                    group.update(ordered)

    def watch_turn(self, old: Turn | None, new: Turn | None) -> None:
        if old and new and old.state == new.state == "running":
            # Most changes are a step's, and move nothing.
            if not new.assignment:
                self.by_bot[new.bot].turns[new.id] = new
            return
        turn = new or old
        assert turn
        live = new is not None and new.ended_at is None
        if not turn.assignment:
            bot_agenda = self.by_bot[turn.bot]
            if live:
                bot_agenda.turns[turn.id] = turn
            else:
                bot_agenda.turns.pop(turn.id, None)
            if live and not turn.hold:
                bot_agenda.running.add(turn.id)
            else:
                bot_agenda.running.discard(turn.id)
                self.changed_bots[turn.bot] = None
            return
        if live and turn.hold == "slot":
            self.slot_queue[turn.id] = None
        elif turn.id in self.slot_queue:
            del self.slot_queue[turn.id]
            self.slot_freed = True
        if live and not turn.hold:
            self.slots.add(turn.id)
        elif turn.id in self.slots:
            self.slots.remove(turn.id)
            self.slot_freed = True
