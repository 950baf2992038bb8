"""What another profile would have done with the Sources that a bot had. No model is asked."""

from collections.abc import Callable
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from ...core.bots.facts import PauseSet
from ...core.budgets.facts import BudgetSpent
from ...core.kernel.reader import Disk
from ...core.kernel.record import Fact
from ...core.lifecycle.facts import HostStarted
from ...core.merge_requests.facts import TrialFact
from ...core.settings.home import Home
from ...core.settings.profile import Profile
from ...core.sources.facts import ChainStopped, SourceAdmitted, SourcesDismissed, SourcesRetried
from ...core.transcripts.facts import HarvestShown, ModelCalled, SourcesRead
from ...core.turns.facts import TurnContinued, TurnEnded, TurnFact, TurnHeld, TurnStarted
from ...core.turns.rows import Turn
from ...core.turns.tables import TURNS
from ..log import Progress, between, no_progress
from .figures import Figures
from .recorded import Recorded
from .simulated import Simulated

SWEEP_FACTS = 200
_IN_A_TURN = HarvestShown, SourcesRead, TurnHeld, TurnContinued, TurnEnded


class WhatIf(Struct, frozen=True):
    """`turns_unchanged` started at the same point on both sides, and took the same Sources."""

    bot: str
    turns_recorded: int
    turns_with_profile: int
    turns_unchanged: int
    recorded: Figures
    with_profile: Figures
    cannot_know: list[str]


def whatif(
    disk: Disk,
    home: Home,
    bot: str,
    profile: Profile,
    since: float = 0,
    progress: Progress = no_progress,
) -> WhatIf:
    home = replace(home, profiles={bot: profile})
    recorded, simulated = Recorded(disk, home, bot, since), Simulated(disk, home, bot, since)
    turn_of: Callable[[int], Turn] = lru_cache(1024)(partial(disk.need, TURNS))
    now = deciding_until = 0.0
    followed = 0
    for record in between(disk, 0, disk.last_seq(), progress):
        fact = record.fact
        turn = turn_of(fact.turn) if isinstance(fact, TurnFact) else None
        last_at, now = now, record.at
        if turn and turn.bot != bot and isinstance(fact, ModelCalled):
            # It counts against the budget for all bots together.
            for world in (recorded.world, simulated.world):
                world.charge(fact, turn, now)
        if not _bears_on(bot, fact, turn):
            continue
        # After a crash, the Host is known to have been up only until its last Fact.
        is_start = isinstance(fact, HostStarted)
        simulated.run(now, min(deciding_until, last_at) if is_start else deciding_until)
        simulated.follow(record, turn)
        recorded.follow(record, turn)
        deciding_until = recorded.owes_from(now)
        if (followed := followed + 1) % SWEEP_FACTS == 0:
            recorded.world.sweep()
            simulated.world.sweep()
    simulated.finish(recorded.world)
    before, after = recorded.tally.figures(), simulated.tally.figures()
    return WhatIf(
        bot=bot,
        turns_recorded=before.turns,
        turns_with_profile=after.turns,
        turns_unchanged=simulated.same_turns,
        recorded=before,
        with_profile=after,
        cannot_know=_cannot_know(simulated),
    )


def _bears_on(bot: str, fact: Fact, turn: Turn | None) -> bool:
    if turn:
        is_voice = not turn.assignment and isinstance(fact, _IN_A_TURN)
        return turn.bot == bot and (is_voice or isinstance(fact, ModelCalled))
    match fact:
        case SourceAdmitted():
            return fact.origin.bot == bot
        case TurnStarted():
            return fact.bot == bot and not fact.assignment
        case ChainStopped() | BudgetSpent() | TrialFact():
            return fact.bot == bot
        case PauseSet():
            return fact.bot in ("", bot)
    return isinstance(fact, HostStarted | SourcesRetried | SourcesDismissed)


def _cannot_know(simulated: Simulated) -> list[str]:
    typical = simulated.typical
    basis = "the bot's recent Turns" if typical.sampled else "a guess: the bot has had no Turn"
    notes = [
        "What other Turns would have done. Reports, Notices and people's answers arrive as"
        " recorded, and Assignments' tokens are left out.",
        f"How a Turn that never ran would go. Each succeeds after {typical.seconds:.3g} s, and"
        f" its tokens are estimated from its harvest and {basis}.",
        "What another persona, model or set of tools would change.",
    ]
    if simulated.forgotten:
        notes.append(
            f"The payloads of {simulated.forgotten:,} forgotten Sources; they keep their rule."
        )
    return notes
