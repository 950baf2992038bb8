"""Trying set-up and the check on the target before a ticket wakes its bot.

Each clone is tried too, which covers work that no ticket started, and a target that has moved.
"""

from ..alerts.rules import clear_alert
from ..bots.pausing import why_paused
from ..errors import Refusal
from ..kernel import ids
from ..kernel.record import Effect, Fact, Record
from ..kernel.world import Change, World
from ..settings.home import Home
from ..tickets.facts import AssignmentBound, TicketDelegated
from ..tickets.operation import TicketOperation
from ..tickets.rows import DELEGATIONS, TICKETS
from ..tickets.views import DelegationView, show_delegation
from ..tickets.vocabulary import DELEGATION, TICKET, conversation_of
from ..turns.facts import TurnStarted
from .facts import TrialAsked, TrialEnded, TrialFailed
from .held_starts import alert_unfit
from .rows import TRIALS, Trial


class TrialOwed(Effect, frozen=True):
    """Asks for a trial to be run. It may come more than once for the same `job`."""

    trial: Trial


def _has_something_to_try(home: Home, bot: str) -> bool:
    if (profile := home.profiles.get(bot)) is None:
        return False
    tickets = profile.tickets
    return bool(tickets.setup or tickets.check) and any(
        name in home.flows and home.flows[name].clone for name in tickets.flows
    )


def _cause(trial: Trial) -> str:
    return f"project/{ids.public(DELEGATION, trial.id)}"


def can_run(world: World, trial: Trial) -> bool:
    return trial.state == "trying" and not (world.draining or why_paused(world, trial.bot))


def _end(world: World, trial: Trial, cause: int) -> None:
    world.emit(TrialEnded(trial.id, trial.bot, trial.conversation), cause=cause)
    clear_alert(world, _cause(trial))


def recheck_trials(world: World, record: Record | None = None, fact: Fact | None = None) -> None:
    for trial in world.live(TRIALS):
        world.touch(TRIALS, trial.id)


def on_delegated(world: World, record: Record, fact: TicketDelegated) -> None:
    if _has_something_to_try(world.setup.home, fact.bot):
        asked = TrialAsked(record.seq, fact.bot, conversation_of(fact.ticket), fact.by)
        world.emit(asked, cause=record.seq)
    recheck_trials(world)


def on_turn_started(world: World, record: Record, fact: TurnStarted) -> None:
    """A person's message has woken the bot there, so there is nothing left to hold back."""
    if world.memory[TRIALS] and not fact.assignment:
        for trial in world.live(TRIALS):
            if (trial.bot, trial.conversation) == (fact.bot, fact.conversation):
                _end(world, trial, record.seq)


def on_bound(world: World, record: Record, fact: AssignmentBound) -> None:
    """The bot has begun the work from another Conversation, and its clone will be tried."""
    if (trial := world.get(TRIALS, fact.delegation)) and trial.state != "over":
        _end(world, trial, record.seq)


def serve_trial(world: World, id: int) -> None:
    trial = world.get(TRIALS, id)
    if trial is None or trial.state == "over":
        return
    delegation = world.need(DELEGATIONS, id)
    is_moot = delegation.ended or world.need(TICKETS, delegation.ticket).reason
    if is_moot or not _has_something_to_try(world.setup.home, trial.bot):
        _end(world, trial, trial.job)
    elif can_run(world, trial):
        world.do(TrialOwed(trial))


class EndTrial(Change, frozen=True):
    """Record how a trial ended. `why` is empty if the target passed."""

    is_retried = True

    delegation: int
    job: int
    why: str = ""
    check_ran: bool = False

    def decide(self, world: World) -> None:
        trial = world.need(TRIALS, self.delegation)
        if (trial.state, trial.job) != ("trying", self.job):
            return
        if not self.why:
            _end(world, trial, trial.job)
            return
        seq = world.emit(TrialFailed(trial.id, trial.bot, trial.conversation), self.why, trial.job)
        name = ids.public(TICKET, world.need(DELEGATIONS, trial.id).ticket)
        alert_unfit(world, _cause(trial), trial.bot, name, self.check_ran, seq)


class StartDelegation(TicketOperation, frozen=True):
    """Try set-up and the check on the target again, and wake the delegate if they pass."""

    id: str
    # Whether to start even if the check runs and fails. It must still pass before the merge.
    despite_check: bool = False

    def carry_out(self, world: World) -> DelegationView:
        delegation = world.find(DELEGATIONS, self.id)
        trial = world.get(TRIALS, delegation.id)
        if trial is None or trial.state != "held":
            raise Refusal("conflict", f"{self.id} is not waiting to be started")
        world.emit(TrialAsked(trial.id, trial.bot, trial.conversation, self.by, self.despite_check))
        return show_delegation(world, delegation)
