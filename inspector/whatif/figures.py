"""The figures of one side of a `whatif`, and estimates for the Turns that never ran."""

from collections import defaultdict
from statistics import fmean, median

from msgspec import Struct
from msgspec.structs import replace

from ...core.kernel.reader import Reader
from ...core.prompt import Usage, tokens_in
from ...core.sources.rows import Source
from ...core.sources.tables import SOURCES
from ...core.transcripts.facts import HarvestShown, ModelCalled
from ...core.turns.harvest import FRAME_BYTES
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS, turns_index
from ..requests import entries_of

SAMPLED_TURNS = 500


class RuleFigures(Struct):
    """`turns` are those that a Source of the rule was the first to wake."""

    sources: int = 0
    turns: int = 0
    # None if none of them was shown.
    longest_wait_seconds: float | None = None


class Figures(Struct, frozen=True):
    """Of Orchestrator Turns. The longest wait is among Sources that are `now` or `digest`."""

    turns: int
    tokens: int
    longest_wait_seconds: float
    never_shown: int
    rules: dict[str, RuleFigures]


class Tally:
    """Counts what happens from `since` on."""

    def __init__(self, since: float) -> None:
        self._since = since
        self._rules = defaultdict[str, RuleFigures](RuleFigures)
        self._tokens = self._unshown = 0
        self._longest_wait = 0.0

    def admitted(self, source: Source) -> None:
        if source.admitted_at >= self._since:
            self._rules[source.verdict.rule].sources += 1
            self._unshown += 1

    def started(self, waker: Source, at: float) -> None:
        if at >= self._since:
            self._rules[waker.verdict.rule].turns += 1

    def shown(self, reader: Reader, ids: tuple[int, ...], at: float) -> None:
        for source in (reader.need(SOURCES, id) for id in ids):
            if source.admitted_at >= self._since and not source.retried:
                rule, wait = self._rules[source.verdict.rule], at - source.admitted_at
                rule.longest_wait_seconds = max(rule.longest_wait_seconds or 0, wait)
                self._unshown -= 1
                if source.verdict.wake != "passive":
                    self._longest_wait = max(self._longest_wait, wait)

    def spent(self, call: ModelCalled, at: float) -> None:
        if at >= self._since:
            self._tokens += call.usage.input_tokens + call.usage.output_tokens

    def figures(self) -> Figures:
        turns = sum(rule.turns for rule in self._rules.values())
        rules = dict(sorted(self._rules.items()))
        return Figures(turns, self._tokens, self._longest_wait, self._unshown, rules)


def sources_in(harvest: HarvestShown) -> tuple[int, ...]:
    return tuple(id for it in harvest.shown for id in (*it.coalesced, it.source))


def tokens_of(reader: Reader, harvest: HarvestShown) -> int:
    sizes = (it.cut_bytes or reader.need(SOURCES, it.source).size_bytes for it in harvest.shown)
    return tokens_in(sum(FRAME_BYTES + size for size in sizes))


def resized(call: ModelCalled, more_tokens: int) -> ModelCalled:
    """The call with that much more input, or less; its price goes with its size."""
    if not more_tokens:
        return call
    old = call.usage
    size = max(old.input_tokens + more_tokens, old.input_tokens // 10)
    usage = replace(old, input_tokens=size, cached_tokens=min(old.cached_tokens, size))
    growth = (size + old.output_tokens) / max(old.input_tokens + old.output_tokens, 1)
    return ModelCalled(call.turn, call.model, usage, call.money * growth)


class Typical(Struct, frozen=True):
    """A bot's usual Turn. The defaults are for a bot that has had none."""

    seconds: float = 10
    steps: float = 1
    harvest_tokens: float = 0
    usage: Usage = Usage(input_tokens=2000, output_tokens=100)
    money: float = 0
    sampled: int = 0

    def call(self, harvest_tokens: int) -> ModelCalled:
        """One call that stands for all of a typical Turn's, each of which repeats the harvest."""
        more = round((harvest_tokens - self.harvest_tokens) * self.steps)
        return resized(ModelCalled(0, "", self.usage, self.money), more)


def typical_turn(reader: Reader, bot: str) -> Typical:
    latest = reader.scan(turns_index(bot), limit=SAMPLED_TURNS, newest_first=True)
    turns = [it for id in latest if (it := reader.need(TURNS, id)).state == "succeeded"]
    if not turns:
        return Typical()
    total, count = sum((turn.usage for turn in turns), Usage()), len(turns)
    return Typical(
        seconds=median((turn.ended_at or 0) - turn.started_at for turn in turns),
        steps=fmean(turn.steps for turn in turns),
        harvest_tokens=fmean(tokens_of(reader, _first_harvest(reader, turn)) for turn in turns),
        usage=Usage(*(getattr(total, name) // count for name in total.__struct_fields__)),
        money=fmean(turn.money for turn in turns),
        sampled=count,
    )


def _first_harvest(reader: Reader, turn: Turn) -> HarvestShown:
    return next(it.fact for it in entries_of(reader, turn) if isinstance(it.fact, HarvestShown))
