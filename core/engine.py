"""All of the Inbox's deciding, with no thread and no clock: changes in, commits out."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from .assignments.slots import serve_slots
from .bots.rows import BOTS
from .clock.rules import JUMP_SECONDS, NoteClockSet, shift_backoffs
from .errors import Refusal
from .faults import FIRST_SECONDS, LASTING_FAILURES, note_failure, serve_alert
from .faults import explain as explain
from .kernel.operation import Operation, perform
from .kernel.reader import Disk
from .kernel.record import Commit
from .kernel.row import Key
from .kernel.table import Table
from .kernel.world import Change, Duty, World, recheck_all_work
from .model_calls.endpoints import serve_endpoint
from .model_calls.tries import EndpointState
from .settings.setup import Setup
from .subjects import REGISTRY
from .turns import endings
from .turns.outcomes import Outcome
from .turns.tables import TURNS
from .turns.waking import serve_bot

Rule = Callable[[World], object]

# A change that nobody has asked for again in this time no longer counts as failing.
QUIET_SECONDS = 60
MAX_IDLE_ROUNDS = 8
# A bot's first Turn builds its prompt, so more bots than this start theirs in the next commit.
BOTS_AT_ONCE = 32


class Engine:
    def __init__(self, disk: Disk, setup: Setup, now: float) -> None:
        self.world = World(disk, REGISTRY, setup, now)
        self.timers = self.world.timers
        # Bugs and damage that were contained, for the owner of the Engine to report.
        self.faults: list[Exception] = []
        # The Turns whose outcomes were recorded on a later try, for the owner to take.
        self.landed_late: list[int] = []
        # What runs when a timer falls due that is neither a row's nor an endpoint's.
        self._retries: dict[Hashable, Callable[[], None]] = {}
        # An earlier run of the Host may have left the Alert about faults open.
        self._may_have_alert = True

    def move_to(self, now: float, passed_seconds: float | None = None) -> None:
        """`passed_seconds` is from a steady clock. Without it, only a jump back shows."""
        world = self.world
        moved_seconds, world.now = now - world.now, now
        if passed_seconds is None:
            passed_seconds = max(moved_seconds, 0)
        if abs(jump_seconds := moved_seconds - passed_seconds) > JUMP_SECONDS:
            shift_backoffs(world, jump_seconds)
            self.decide(NoteClockSet(jump_seconds), now)

    def decide(self, change: Change, now: float, key: str = "") -> object:
        """Give the change's answer, or the exception that refused it.

        Only an Operation takes an idempotency `key`, which starts with whose it is.
        """
        world = self.world
        if now != world.now:
            self.move_to(now)
        mark = world.mark()
        try:
            if isinstance(change, Operation):
                return perform(world, change, key)
            answer = change.decide(world)
        except Refusal as refusal:
            world.roll_back(mark)
            return refusal
        except Exception as fault:
            world.roll_back(mark)
            self._contain_change(change, fault)
            return fault
        if world.failing:
            self._succeeded(_job_of(change))
        return answer

    def settle(self, now: float) -> Commit:
        """Do all that is owed, and hand over what has been accepted since the last commit."""
        world, agenda = self.world, self.world.agenda
        self.move_to(now)
        for due in self.timers.take_due(now):
            if due in self._retries:
                self._retries.pop(due)()
            elif isinstance(due, EndpointState):
                world.changed_endpoints[due] = None
            elif isinstance(due, tuple) and due[0] is BOTS:
                agenda.changed_bots[str(due[1])] = None
            elif isinstance(due, tuple):
                world.touch(*due)
        has_seen_alert, woken = False, 0
        rounds: dict[tuple[str, int], int] = {}
        # Turns start last, so that they harvest all that this commit admits.
        while True:
            if world.touched:
                touched, world.touched = world.touched, {}
                for table, key in touched:
                    self._serve(REGISTRY.duties[table], table, key)
            elif agenda.slot_freed:
                agenda.slot_freed = False
                self._run(serve_slots, "handing out slots", serve_slots)
            elif agenda.changed_bots:
                bots, agenda.changed_bots = agenda.changed_bots, {}
                for bot in bots:
                    if woken >= BOTS_AT_ONCE and not self._is_backing_off((BOTS, bot)):
                        self.timers.set((BOTS, bot), now)
                    elif not (world.failing and self._goes_in_circles(bot, rounds)):
                        before = world.seq
                        self._serve(serve_bot, BOTS, bot)
                        woken += world.seq > before
            elif world.changed_endpoints:
                endpoint = world.changed_endpoints.popitem()[0]
                self._run(endpoint, "a model's queue", partial(serve_endpoint, endpoint=endpoint))
            elif (world.failing or self._may_have_alert) and not has_seen_alert:
                has_seen_alert = True
                self._run(serve_alert, "its Alerts", serve_alert)
                self._may_have_alert = bool(world.failing)
            else:
                return world.cut()

    def _goes_in_circles(self, bot: str, rounds: dict[tuple[str, int], int]) -> bool:
        """A bot may keep asking for a duty that is backing off. It then waits too."""
        count = rounds[bot, self.world.seq] = rounds.get((bot, self.world.seq), 0) + 1
        if count <= MAX_IDLE_ROUNDS:
            return False
        self.timers.set((BOTS, bot), self.world.now + FIRST_SECONDS)
        return True

    def _serve(self, serve: Duty, table: Table[Any], key: Key) -> None:
        world, job = self.world, (table, key)
        if world.failing and self._is_backing_off(job):
            return
        mark = world.mark()
        try:
            self.timers.set(job, serve(world, key))
        except Exception as fault:
            world.roll_back(mark)
            self._contain(job, f"its work on {table.name} {key}", fault)
            if table is TURNS:
                self._fail_if_lasting(job, int(key), fault)
        else:
            if world.failing:
                self._succeeded(job)

    def _run(self, job: Hashable, what: str, rule: Rule) -> None:
        """Runs a rule that belongs to no row, and runs it again later if it fails."""
        world = self.world
        if world.failing and self._is_backing_off(job):
            return
        mark = world.mark()
        try:
            rule(world)
        except Exception as fault:
            world.roll_back(mark)
            self._contain(job, what, fault, partial(self._run, job, what, rule))
        else:
            if world.failing:
                self._succeeded(job)

    def _contain_change(self, change: Change, fault: Exception) -> None:
        what = f"recording {type(change).__name__}"
        if isinstance(change, Operation):
            # Its caller has the error, and may ask again.
            self.faults.append(fault)
        elif isinstance(change, Outcome):
            job = _job_of(change)
            self._contain(job, what, fault, partial(self._land_late, change))
            self._fail_if_lasting(job, change.turn, fault)
        elif change.is_retried:
            self._contain(_job_of(change), what, fault, partial(self._decide_again, change))
        else:
            # Whoever asked got no answer, so what was due to them is offered again.
            job = _job_of(change)
            self._contain(job, what, fault, partial(self._offer_again, job))

    def _decide_again(self, change: Change) -> None:
        if isinstance(self.decide(change, self.world.now), Refusal):
            self._succeeded(_job_of(change))

    def _land_late(self, outcome: Outcome) -> None:
        self._decide_again(outcome)
        self.landed_late.append(outcome.turn)

    def _offer_again(self, job: Hashable) -> None:
        """The count of failures stays for one more wait, in case the change fails again."""
        recheck_all_work(self.world)
        self._retries[job] = partial(self._succeeded, job)
        self.timers.set(job, self.world.now + QUIET_SECONDS)

    def _contain(
        self, job: Hashable, what: str, fault: Exception, retry: Callable[[], None] | None = None
    ) -> None:
        self.faults.append(fault)
        self.world.agenda.put_in_order()
        self.timers.set(job, note_failure(self.world, job, what, fault).until)
        if retry:
            self._retries[job] = retry

    def _is_backing_off(self, job: Hashable) -> bool:
        failing = self.world.failing.get(job)
        return failing is not None and self.world.now < failing.until

    def _succeeded(self, job: Hashable) -> None:
        self.world.failing.pop(job, None)
        if self._retries.pop(job, None):
            self.timers.set(job, None)

    def _fail_if_lasting(self, job: Hashable, turn_id: int, fault: Exception) -> None:
        """A lasting bug costs the Turn that meets it. What the system lacks is waited for."""
        world = self.world
        if world.failing[job].failures < LASTING_FAILURES or isinstance(fault, OSError):
            return
        mark = world.mark()
        try:
            if (turn := world.get(TURNS, turn_id)) and turn.is_live:
                endings.fail(world, turn, explain(fault))
                self._succeeded(job)
        except Exception as further:
            world.roll_back(mark)
            self.faults.append(further)


def _job_of(change: Change) -> Hashable:
    if isinstance(change, Outcome):
        return "outcome", change.flight
    return change.retry_key()
