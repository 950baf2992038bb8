"""The recorded side of a `whatif`: one bot's Inbox, as the Facts moved it."""

from math import inf

from msgspec.structs import replace

from ...core.assignments.slots import has_turn_slot
from ...core.bots.facts import PauseSet
from ...core.bots.pausing import why_paused
from ...core.bots.rows import bot_row
from ...core.budgets.facts import BudgetSpent
from ...core.budgets.rules import has_room
from ...core.kernel.reader import Reader
from ...core.kernel.record import Record
from ...core.kernel.times import DAY_SECONDS, day_of
from ...core.merge_requests.facts import TrialFact
from ...core.settings.home import Home
from ...core.sources.facts import ChainStopped, SourceAdmitted, SourcesDismissed, SourcesRetried
from ...core.sources.tables import SOURCES
from ...core.transcripts.facts import HarvestShown, ModelCalled, SourcesRead
from ...core.turns.facts import TurnContinued, TurnEnded, TurnHeld, TurnStarted
from ...core.turns.rows import Turn
from ...core.turns.waking import ready_conversations
from ..standing import told_budget
from .figures import Tally, sources_in
from .scratch_world import ScratchWorld


class Recorded:
    def __init__(self, journal: Reader, home: Home, bot: str, since: float) -> None:
        self._journal = journal
        self.world = ScratchWorld(home, bot)
        self.tally = Tally(since)

    def follow(self, record: Record, turn: Turn | None) -> None:
        """Applies a Fact of this bot's. `turn` is the present row of the Fact's Turn, if any."""
        world = self.world
        world.seq, world.now = record.seq - 1, record.at
        match fact := record.fact:
            case SourceAdmitted():
                self.tally.admitted(source := fact.source(record.seq, record.at))
                if not source.is_silent:
                    world.add(SOURCES, source)
            case ModelCalled() if turn:
                world.charge(fact, turn)
                if not turn.assignment:
                    self.tally.spent(fact, record.at)
            case TurnStarted():
                self.tally.started(world.need(SOURCES, fact.woke_by[0]), record.at)
                world.emit(fact)
            case HarvestShown():
                self.tally.shown(world, sources_in(fact), record.at)
                world.emit(fact)
            case SourcesRead():
                self.tally.shown(world, read := world.among(fact.sources, "pending"), record.at)
                world.emit(replace(fact, sources=read))
            case SourcesRetried():
                self._bring_back_silent(fact.sources)
                world.emit(replace(fact, sources=world.among(fact.sources, "needs_repair")))
            case SourcesDismissed():
                dismissed = world.among(fact.sources, "pending", "needs_repair")
                world.emit(replace(fact, sources=dismissed))
            case TurnHeld() | TurnContinued() | TurnEnded():
                world.emit(fact)
            case ChainStopped() | PauseSet() | BudgetSpent() | TrialFact():
                world.emit(fact)

    def _bring_back_silent(self, ids: tuple[int, ...]) -> None:
        """Silent Sources are not kept, since only a retry can make one wake."""
        for id in ids:
            source = self._journal.need(SOURCES, id)
            if source.origin.bot == self.world.bot and not self.world.get(SOURCES, id):
                self.world.add(SOURCES, replace(source, state="needs_repair", retried=False))

    def owes_from(self, now: float) -> float:
        """The time from which a Turn is owed, if nothing more happens.

        If the next Fact is later, the Host was not deciding in between: it was taking in a batch,
        starting, stopping or asleep. It would not have been with another profile either.
        """
        world, bot = self.world, self.world.bot
        bot_agenda = world.agenda.by_bot[bot]
        if not bot_agenda.can_wake or not has_turn_slot(world, bot, for_person=True):
            return inf
        if why_paused(world, bot):
            return inf
        ready, due = ready_conversations(world, bot, now)
        for_person = any(bot_agenda.waiting[it].people for it in ready)
        if not has_turn_slot(world, bot, for_person):
            return inf
        row = bot_row(world, bot)
        budget = told_budget(row, now)
        owed = now if ready else due
        if budget and not has_room(row, budget, now, for_person):
            return max(owed, (day_of(now) + 1) * DAY_SECONDS)
        return owed
