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
from ...core.merge_requests.facts import TrialFact
from ...core.policy.rules import is_from_policy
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
        self.world = ScratchWorld(home, bot)
        self.tally = Tally(since)
        self.typical = typical_turn(journal, bot)
        self._twins: dict[int, _Twin] = {}
        # The end time of each simulated Turn that follows no recorded one.
        self._ends: dict[int, float] = {}
        # When the waking rule next has to run.
        self._due = inf
        self.same_turns = self.forgotten = 0

    def run(self, until: float, deciding_until: float) -> None:
        """Let time pass, up to the moment before `until`."""
        world = self.world
        while True:
            turn = min(self._ends, key=self._ends.__getitem__, default=0)
            end = max(self._ends.get(turn, inf), world.now)
            look = max(self._due, world.now)
            if look < min(until, deciding_until, end):
                world.now = look
                if started := self._look():
                    self._run_typical_turn(started)
            elif end < until:
                world.now = self._due = end
                del self._ends[turn]
                go_on(world, world.need(TURNS, turn))
                world.emit(TurnEnded(turn, "succeeded"))
                world.sweep()
            else:
                return

    def finish(self, recorded: Reader) -> None:
        """Runs past the journal's end, without the Sources that are pending on both sides."""
        world = self.world
        for source in world.live(SOURCES):
            same = recorded.get(SOURCES, source.id // SPREAD)
            if same and same.verdict == source.verdict and same.state == source.state == "pending":
                world.emit(SourcesDismissed((source.id,), ""))
        self._ends |= {twin.id: world.now for twin in self._twins.values()}
        if has_room(Bot(self._bot), world.profile(self._bot).budget, world.now, for_person=False):
            self.run(inf, inf)

    def _look(self) -> HarvestShown | None:
        """Let the waking rule decide once. Gives the harvest of the Turn that it started."""
        world = self.world
        world.sweep()
        world.agenda.changed_bots.clear()
        due = serve_bot(world, self._bot)
        facts = [record.fact for record in world.open.records]
        looks_again = bool(facts and world.agenda.changed_bots)
        self._due = world.now if looks_again else inf if due is None else due
        harvest = next((fact for fact in facts if isinstance(fact, HarvestShown)), None)
        if harvest:
            waker = world.need(SOURCES, world.need(TURNS, harvest.turn).woke_by[0])
            self.tally.started(waker, world.now)
            self.tally.shown(world, sources_in(harvest), world.now)
        return harvest

    def _run_typical_turn(self, harvest: HarvestShown) -> None:
        world = self.world
        call = self.typical.call(tokens_of(world, harvest))
        world.charge(call, world.need(TURNS, harvest.turn))
        self.tally.spent(call, world.now)
        self._ends[harvest.turn] = world.now + self.typical.seconds

    def follow(self, record: Record, turn: Turn | None) -> None:
        """Applies a Fact of this bot's. `turn` is the present row of the Fact's Turn, if any."""
        world = self.world
        world.seq, world.now = record.seq * SPREAD, max(record.at, world.now)
        self._due = world.now
        match fact := record.fact:
            case SourceAdmitted():
                self.tally.admitted(source := self._source(record))
                if not source.is_silent:
                    world.add(SOURCES, source)
            case TurnStarted() | ChainStopped():
                self._decide_as_recorded(record)
            case ModelCalled() if turn and turn.assignment:
                world.charge(fact, turn)
            case TurnFact() if twin := self._twins.get(fact.turn):
                self._follow_twin(twin, fact)
            case SourcesRetried():
                self._retry(fact)
            case SourcesDismissed():
                dismissed = world.among(_spread(fact.sources), "pending", "needs_repair")
                world.emit(replace(fact, sources=dismissed))
            case PauseSet() | TrialFact():
                world.emit(fact)
            case HostStarted():
                self.world = world.restarted()

    def _source(self, record: Record) -> Source:
        fact = record.fact
        assert isinstance(fact, SourceAdmitted)
        source = fact.source(record.seq * SPREAD, record.at)
        return replace(source, verdict=self._verdict(record, fact))

    def _verdict(self, record: Record, fact: SourceAdmitted) -> Verdict:
        if record.at < self._since or not is_from_policy(fact.verdict):
            return fact.verdict
        if record.erased and self._reads_payloads:
            self.forgotten += 1
            return fact.verdict
        verdict = verdict_for(self._rules, recorded_arrival(self._journal, record))
        return cooled(self.world, fact.origin, verdict) if verdict.cooldown_seconds else verdict

    def _decide_as_recorded(self, record: Record) -> None:
        """The Host decided at this point, so the rule decides here too: it may start nothing."""
        harvest, fact = self._look(), record.fact
        if harvest is None:
            return
        here = self.world.need(TURNS, harvest.turn).conversation
        if isinstance(fact, TurnStarted) and fact.conversation == here:
            self._twins[record.seq] = _Twin(harvest.turn, harvest)
        else:
            self._run_typical_turn(harvest)

    def _follow_twin(self, twin: _Twin, fact: TurnFact) -> None:
        world = self.world
        turn = world.need(TURNS, twin.id)
        match fact:
            case HarvestShown() if first := twin.harvest:
                twin.harvest = None
                twin.more_tokens = tokens_of(world, first) - tokens_of(self._journal, fact)
            case HarvestShown():
                join(world, turn, must=True)
                joined = world.need(TURNS, twin.id).source_ids[len(turn.source_ids) :]
                self.tally.shown(world, joined, world.now)
            case SourcesRead():
                read = world.among(_spread(fact.sources), "pending")
                self.tally.shown(world, read, world.now)
                world.emit(SourcesRead(twin.id, read))
            case ModelCalled():
                world.charge(call := resized(fact, twin.more_tokens), turn)
                self.tally.spent(call, world.now)
            case TurnHeld(hold="budget") if may_spend(
                world, turn.bot, answers_a_person(world, turn)
            ):
                del self._twins[fact.turn]
                self._ends[twin.id] = world.now + self.typical.seconds
            case TurnHeld() | TurnContinued() | TurnEnded():
                world.emit(replace(fact, turn=twin.id))
                if isinstance(fact, TurnEnded):
                    self._compare(self._twins.pop(fact.turn).id, fact.turn)

    def _compare(self, id: int, recorded_id: int) -> None:
        turn, recorded = self.world.need(TURNS, id), self._journal.need(TURNS, recorded_id)
        # Silent Sources that it read on purpose are not in the scratch World.
        taken = [
            id
            for id in recorded.source_ids
            if id in recorded.woke_by or self.world.get(SOURCES, id * SPREAD)
        ]
        self.same_turns += turn.started_at >= self._since and turn.source_ids == _spread(taken)

    def _retry(self, fact: SourcesRetried) -> None:
        world = self.world
        for id in fact.sources:
            recorded = self._journal.need(SOURCES, id)
            was_read = recorded.origin.bot == self._bot and recorded.verdict.wake == "silent"
            if was_read and not world.get(SOURCES, id * SPREAD):
                source = self._source(self._journal.record(id))
                if source.is_silent:
                    world.add(SOURCES, replace(source, state="needs_repair"))
        world.emit(replace(fact, sources=world.among(_spread(fact.sources), "needs_repair")))


def _spread(ids: Iterable[int]) -> tuple[int, ...]:
    return tuple(id * SPREAD for id in ids)
