"""The other side of a `whatif`: the same arrivals, decided again under another profile.

Policy, waking and harvests are the Host's own rules. What a model would do cannot be known, so a
Turn that starts when a recorded one did, in the same Conversation, lives that one's life: its
steps, holds and end. Any other is a typical Turn, and succeeds.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from ...core.bots.facts import PauseSet
from ...core.bots.rows import Bot
from ...core.budgets.rules import has_room, may_spend
from ...core.kernel.reader import Reader
from ...core.kernel.record import Record
from ...core.lifecycle.facts import HostStarted
from ...core.policy.rules import is_policys
from ...core.settings.home import Home
from ...core.sources.facts import ChainStopped, SourceAdmitted, SourcesDismissed, SourcesRetried
from ...core.sources.rows import Source, Verdict
from ...core.sources.rules import cooled
from ...core.sources.tables import SOURCES
from ...core.transcripts.facts import HarvestShown, ModelCalled, SourcesRead
from ...core.turns.facts import TurnContinued, TurnEnded, TurnFact, TurnHeld, TurnStarted
from ...core.turns.rows import Turn
from ...core.turns.rules import answers_a_person, go_on
from ...core.turns.steps import join
from ...core.turns.tables import TURNS
from ...core.turns.waking import serve_bot
from ..policy_trial import recorded_arrival, verdict_for
from .figures import Tally, resized, sources_in, tokens_of, typical_turn
from .scratch_world import ScratchWorld

# A recorded `seq` times this is a `seq` here, which leaves room between for Facts of our own.
SPREAD = 1 << 32


@dataclass
class _Twin:
    """A Turn here that follows a recorded one."""

    id: int
    harvest: HarvestShown | None
    more_tokens: int = 0


class Simulated:
    def __init__(self, journal: Reader, home: Home, bot: str, since: float) -> None:
        self._journal, self._bot, self._since = journal, bot, since
        self._rules = home.profile(bot).policy
        self._reads_payloads = any(it.match.payload or it.coalesce for it in self._rules)
        self.stage = ScratchWorld(home, bot)
        self.tally = Tally(since)
        self.typical = typical_turn(journal, bot)
        self._twins: dict[int, _Twin] = {}
        # When each of the other Turns ends.
        self._ends: dict[int, float] = {}
        # When the rules are next to look.
        self._due = inf
        self.same_turns = self.forgotten = 0

    def run(self, until: float, deciding_until: float) -> None:
        """Let time pass, up to the moment before `until`."""
        stage = self.stage
        while True:
            turn = min(self._ends, key=self._ends.__getitem__, default=0)
            end = max(self._ends.get(turn, inf), stage.now)
            look = max(self._due, stage.now)
            if look < min(until, deciding_until, end):
                stage.now = look
                if started := self._look():
                    self._live_typically(started)
            elif end < until:
                stage.now = self._due = end
                del self._ends[turn]
                go_on(stage, stage.need(TURNS, turn))
                stage.emit(TurnEnded(turn, "succeeded"))
                stage.sweep()
            else:
                return

    def finish(self, recorded: Reader) -> None:
        """Go on past the record's end, but for the Sources that wait there in just the same way."""
        stage = self.stage
        for source in stage.live(SOURCES):
            same = recorded.get(SOURCES, source.id // SPREAD)
            if same and same.verdict == source.verdict and same.state == source.state == "pending":
                stage.emit(SourcesDismissed((source.id,), ""))
        self._ends |= {twin.id: stage.now for twin in self._twins.values()}
        if has_room(Bot(self._bot), stage.profile(self._bot).budget, stage.now, for_person=False):
            self.run(inf, inf)

    def _look(self) -> HarvestShown | None:
        """Let the waking rule decide once. Gives the harvest of the Turn that it started."""
        stage = self.stage
        stage.sweep()
        stage.agenda.changed_bots.clear()
        due = serve_bot(stage, self._bot)
        facts = [record.fact for record in stage.open.records]
        looks_again = bool(facts and stage.agenda.changed_bots)
        self._due = stage.now if looks_again else inf if due is None else due
        harvest = next((fact for fact in facts if isinstance(fact, HarvestShown)), None)
        if harvest:
            waker = stage.need(SOURCES, stage.need(TURNS, harvest.turn).woke_by[0])
            self.tally.started(waker, stage.now)
            self.tally.shown(stage, sources_in(harvest), stage.now)
        return harvest

    def _live_typically(self, harvest: HarvestShown) -> None:
        stage = self.stage
        call = self.typical.call(tokens_of(stage, harvest))
        stage.charge(call, stage.need(TURNS, harvest.turn))
        self.tally.spent(call, stage.now)
        self._ends[harvest.turn] = stage.now + self.typical.seconds

    def follow(self, record: Record, turn: Turn | None) -> None:
        """Take a Fact of this bot's. `turn` is the Turn that it is inside, as that stands today."""
        stage = self.stage
        stage.seq, stage.now = record.seq * SPREAD, max(record.at, stage.now)
        self._due = stage.now
        match fact := record.fact:
            case SourceAdmitted():
                self.tally.admitted(source := self._source(record))
                if not source.is_silent:
                    stage.add(SOURCES, source)
            case TurnStarted() | ChainStopped():
                self._decide_as_recorded(record)
            case ModelCalled() if turn and turn.assignment:
                stage.charge(fact, turn)
            case TurnFact() if twin := self._twins.get(fact.turn):
                self._follow_twin(twin, fact)
            case SourcesRetried():
                self._retry(fact)
            case SourcesDismissed():
                dismissed = stage.among(_spread(fact.sources), "pending", "needs_repair")
                stage.emit(replace(fact, sources=dismissed))
            case PauseSet():
                stage.emit(fact)
            case HostStarted():
                self.stage = stage.restarted()

    def _source(self, record: Record) -> Source:
        fact = record.fact
        assert isinstance(fact, SourceAdmitted)
        source = fact.source(record.seq * SPREAD, record.at)
        return replace(source, verdict=self._verdict(record, fact))

    def _verdict(self, record: Record, fact: SourceAdmitted) -> Verdict:
        if record.at < self._since or not is_policys(fact.verdict):
            return fact.verdict
        if record.erased and self._reads_payloads:
            self.forgotten += 1
            return fact.verdict
        verdict = verdict_for(self._rules, recorded_arrival(self._journal, record))
        return cooled(self.stage, fact.origin, verdict) if verdict.cooldown_seconds else verdict

    def _decide_as_recorded(self, record: Record) -> None:
        """The Host decided at this point, so the rule decides here too: it may start nothing."""
        harvest, fact = self._look(), record.fact
        if harvest is None:
            return
        here = self.stage.need(TURNS, harvest.turn).conversation
        if isinstance(fact, TurnStarted) and fact.conversation == here:
            self._twins[record.seq] = _Twin(harvest.turn, harvest)
        else:
            self._live_typically(harvest)

    def _follow_twin(self, twin: _Twin, fact: TurnFact) -> None:
        stage = self.stage
        turn = stage.need(TURNS, twin.id)
        match fact:
            case HarvestShown() if first := twin.harvest:
                twin.harvest = None
                twin.more_tokens = tokens_of(stage, first) - tokens_of(self._journal, fact)
            case HarvestShown():
                join(stage, turn)
                joined = stage.need(TURNS, twin.id).source_ids[len(turn.source_ids) :]
                self.tally.shown(stage, joined, stage.now)
            case SourcesRead():
                read = stage.among(_spread(fact.sources), "pending")
                self.tally.shown(stage, read, stage.now)
                stage.emit(SourcesRead(twin.id, read))
            case ModelCalled():
                stage.charge(call := resized(fact, twin.more_tokens), turn)
                self.tally.spent(call, stage.now)
            case TurnHeld(hold="budget") if may_spend(
                stage, turn.bot, answers_a_person(stage, turn)
            ):
                del self._twins[fact.turn]
                self._ends[twin.id] = stage.now + self.typical.seconds
            case TurnHeld() | TurnContinued() | TurnEnded():
                stage.emit(replace(fact, turn=twin.id))
                if isinstance(fact, TurnEnded):
                    self._compare(self._twins.pop(fact.turn).id, fact.turn)

    def _compare(self, id: int, recorded_id: int) -> None:
        turn, recorded = self.stage.need(TURNS, id), self._journal.need(TURNS, recorded_id)
        # Silent Sources that it read on purpose are not on the stage.
        taken = [
            id
            for id in recorded.source_ids
            if id in recorded.woke_by or self.stage.get(SOURCES, id * SPREAD)
        ]
        self.same_turns += turn.started_at >= self._since and turn.source_ids == _spread(taken)

    def _retry(self, fact: SourcesRetried) -> None:
        stage = self.stage
        for id in fact.sources:
            recorded = self._journal.need(SOURCES, id)
            was_read = recorded.origin.bot == self._bot and recorded.verdict.wake == "silent"
            if was_read and not stage.get(SOURCES, id * SPREAD):
                source = self._source(self._journal.record(id))
                if source.is_silent:
                    stage.add(SOURCES, replace(source, state="needs_repair"))
        stage.emit(replace(fact, sources=stage.among(_spread(fact.sources), "needs_repair")))


def _spread(ids: Iterable[int]) -> tuple[int, ...]:
    return tuple(id * SPREAD for id in ids)
