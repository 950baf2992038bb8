"""The real decision code under a seeded clock, model, disk and crowd, checked after every step.

python tests/simulation/run.py SEED      runs one seed, and prints its Facts
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random
from unittest import mock

from wakeful.core.kernel.caller import THE_OWNER

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from simulation import homes
from simulation.agents import Agents
from simulation.alerts import check_alerts
from simulation.checks import Checks
from simulation.forges import Forges
from simulation.ledger import DAY_SECONDS, check
from simulation.messaging import Reach
from simulation.mishaps import Mishaps
from simulation.model import Model
from simulation.people import People
from simulation.subject import Subject
from simulation.team import Team
from simulation.tickets import Tickets
from simulation.watches import Watching
from support.rig import NOON

from wakeful.core.bots.pausing import SetPause
from wakeful.core.engine import Engine
from wakeful.core.erasure import forgetting
from wakeful.core.erasure.rows import FORGETTINGS
from wakeful.core.kernel.operation import Later, Operation
from wakeful.core.kernel.record import Commit
from wakeful.core.lifecycle.rules import Drain, Interrupt, Reconfigure, Start, Stop
from wakeful.core.settings.home import Home
from wakeful.core.transcripts.transcript import Transcript
from wakeful.core.turns.effects import AskModel, Cancel, RunTool
from wakeful.store.memory import MemoryDisk

# A seed has one subject beside the main job, so that it gets far into that.
SUBJECTS = Subject, Tickets, Reach, Watching, Forges, Team, Agents
STEPS = 300
MAX_CALM_STEPS = 5000


@dataclass
class Batch:
    """What the Inbox has handed to the Journal."""

    commit: Commit
    answers: list
    homes: list[Home]
    at: float


class Simulation:
    """It plays the actors. Without `reloads` the home never changes; without `faults` the Host
    never stops; without `forgets` no text is erased;
    without `mishaps` the clock is right, no duty fails and `forget` takes one commit."""

    def __init__(
        self, seed, steps=STEPS, reloads=True, faults=True, forgets=True, subject=None, mishaps=True
    ):
        self.seed, self.steps, self.random = seed, steps, Random(seed)
        self.now, self.disk, self.forgets = NOON, MemoryDisk(), forgets
        self.people = People(self.random, self.disk, forgets)
        self.subject = (subject or SUBJECTS[seed % len(SUBJECTS)])(self)
        self.model, self.checks = Model(self.random, self.people, self.subject), Checks(self.disk)
        self.setup = self._some_setup(homes.BOTS)
        # Requests with a key, which their senders may repeat.
        self.keyed = []
        self.alerts_checked = None
        self.mishaps, self.has_mishaps = Mishaps(self), mishaps
        # Each seed has its own weather, so that some are calm and some crash all the time.
        storm = self.random.choice([0.2, 1, 1, 4]) * faults
        self.weights = {
            self.request: self.random.choice([10, 20, 30]),
            self.repeat_request: 3,
            self.land: 55,
            self.pass_time: 6,
            self.reload: 0.7 * reloads,
            self.stop_cleanly: 0.5 * faults,
            self.fill_disk: 0.7 * storm,
            self.crash_an_actor: storm,
            self.crash: 1.5 * storm,
            self.mishaps.jump_clock: 0.6 * storm * mishaps,
            self.mishaps.break_duties: 0.4 * storm * mishaps,
        }

    @property
    def home(self):
        return self.setup.home

    def _some_setup(self, bots):
        number = self.random.randrange(homes.HOMES)
        return homes.setup(number, bots, self.forgets, self.subject.name)

    def run(self):
        # With short passes, forgetting takes many commits, as it does on a long history.
        records = 5 if self.seed % 2 and self.has_mishaps else forgetting.RECORDS_AT_ONCE
        with mock.patch.object(forgetting, "RECORDS_AT_ONCE", records):
            return self._run()

    def _run(self):
        try:
            self.start()
            for _ in range(self.steps):
                self.step(self.random.choices(list(self.weights), self.weights.values())[0])
            self.calm_down()
        except Exception as error:
            error.add_note(f"Seed {self.seed}, at seq {self.disk.last_seq()}.")
            error.add_note(f"To run it again: python tests/simulation/run.py {self.seed}")
            raise
        return self

    def step(self, action):
        action()
        if self.random.random() < 0.75:
            self.settle()
        self.full_steps = max(self.full_steps - 1, 0)
        if self.batches and not self.full_steps and self.random.random() < 0.75:
            self.release(self.write(self.random.randint(1, 2 * len(self.batches))))
        self.check()

    def check(self):
        self.checks.after_each_step()
        if not (self.batches or self.is_unsettled or self._is_catching_up()):
            orders = [order for order, _ in self.flights.values()]
            self.checks.at_rest(self.engine.world, self.home, self.now, orders)
            self.checks.tries_are_counted(self.model.reached)
            self.subject.at_rest()
            if self.alerts_checked != (moment := (self.disk.last_seq(), self.home)):
                self.alerts_checked = moment
                check_alerts(self.checks, self.home, self.now)

    def _is_catching_up(self):
        """Whether what is owed may wait for a duty to be tried again, or for a `forget`."""
        return bool(self.engine.world.failing or self.engine.world.live(FORGETTINGS))

    # The Inbox and the Journal

    def start(self, paused=False):
        """All but the disk is lost."""
        self.engine = Engine(self.disk, self.setup, self.now)
        self.batches, self.answers, self.pending_work, self.full_steps = [], [], {}, 0
        self.flights, self.cancelled, self.transcripts = {}, [], {}
        self.homes = [self.home]
        self.decide(Start("simulation", paused))
        self.settle()

    def decide(self, change, key=""):
        if self.random.random() < 0.8:
            self.engine.world.synced(self.disk.last_seq())
        self.is_unsettled = True
        answer = self.engine.decide(change, self.now, key)
        self._raise_faults()
        return answer

    def settle(self):
        """As the Inbox does: after a change, or when a timer is due, and not otherwise."""
        due = self.engine.timers.next()
        if self.is_unsettled or (due is not None and due <= self.now):
            commit = self.mishaps.settle(self.engine, self.now)
            self.batches.append(Batch(commit, self.answers, self.homes, self.now))
            self.answers, self.homes, self.is_unsettled = [], [self.home], False
            self._raise_faults()

    def _raise_faults(self):
        if self.engine.faults:
            raise self.engine.faults.pop()

    def write(self, count):
        """One transaction for the first few batches."""
        group, self.batches = self.batches[:count], self.batches[count:]
        whole = Commit()
        for batch in group:
            whole.extend(batch.commit)
            self.checks.committed(batch.commit, batch.homes, batch.at)
            self.subject.ledger.read(batch.commit)
        self.disk.append(whole)
        return group

    def release(self, group):
        for batch in group:
            for change, key, answer in batch.answers:
                if isinstance(answer, Later):
                    continue
                self.checks.answered(change, key, answer)
                self.subject.answered(change, answer)
            for effect in batch.commit.effects:
                self.carry_out(effect)
                self.subject.heard(effect)

    def flush(self):
        self.settle()
        self.release(self.write(len(self.batches)))

    # Orchestrators and Assignments

    def carry_out(self, order):
        if isinstance(order, Cancel) and order.flight in self.flights:
            self.cancelled.append(self.flights.pop(order.flight)[1])
        elif isinstance(order, RunTool):
            self.checks.tool_runs(order)
            self.flights[order.flight] = order, self.model.result(order)
        elif isinstance(order, AskModel) and order.turn.id in self.checks.ledger.live:
            name = order.turn.transcript
            transcript = self.transcripts.setdefault(name, Transcript(name))
            transcript.catch_up(self.disk)
            self.checks.model_is_asked(order, transcript)
            self.flights[order.flight] = order, self.model.step(order, transcript)

    def land(self):
        """A call ends: at times one that was cancelled a moment too late."""
        if self.cancelled and self.random.random() < 0.3:
            self.decide(self.cancelled.pop())
        elif self.pending_work and (not self.flights or self.random.random() < 0.5):
            change = self.pending_work.pop(self.random.choice(list(self.pending_work)))
            answer = self.decide(change)
            check(not isinstance(answer, Exception), "the Host accepts its own", change, answer)
            self.answers.append((change, "", answer))
        elif self.flights:
            order, outcome = self.flights.pop(self.random.choice(list(self.flights)))
            self.checks.landed(order, outcome, self.now)
            self.decide(outcome)
        else:
            self.request()

    # The world outside

    def request(self):
        change, key = self.random.choice([self.people, self.subject]).change(), ""
        if self.random.random() < 0.6 and isinstance(change, Operation):
            self.keyed.append((change, key := f"key-{len(self.keyed)}"))
        self.answers.append((change, key, self.decide(change, key)))

    def repeat_request(self):
        if self.keyed:
            change, key = self.random.choice(self.keyed[-self.random.choice([1, 3, 100]) :])
            if key in self.checks.first_answers and self.random.random() < 0.2:
                change = self.people.message()
            self.answers.append((change, key, self.decide(change, key)))

    def pass_time(self):
        self.now += self.random.choices([0.3, 5, 60, 700, 50_000], [8, 6, 4, 2, 1])[0]
        self.settle()

    def reload(self, bots=None):
        bots = bots or (homes.BOTS if self.random.random() < 0.8 else homes.BOTS[1:])
        self.setup = self._some_setup(bots)
        self.homes.append(self.home)
        self.decide(Reconfigure(self.setup))

    # Faults

    def fill_disk(self):
        """Commits fail for a while, and are kept. The Inbox goes on deciding."""
        self.full_steps = self.random.randint(3, 15)

    def crash_an_actor(self):
        if self.flights:
            order, outcome = self.flights.pop(self.random.choice(list(self.flights)))
            self.cancelled.append(outcome)
            self.transcripts.pop(order.turn.transcript, None)
            self.decide(Interrupt(order.turn.id))

    def crash(self):
        """Some commits reach the disk with no one told, and the rest are lost."""
        for _ in range(self.random.choice([1, 1, 1, 1, 2, 5])):
            self.write(self.random.randint(0, len(self.batches)))
            self.now += self.random.choice([0, 1, 1, 1000])
            self.start(paused=self.random.random() < 0.02)

    def stop_cleanly(self):
        self.decide(Drain())
        self.flush()
        while self.flights and self.random.random() < 0.7:
            self.land()
            self.flush()
        self.decide(Stop())
        self.flush()
        self.now += self.random.choice([1, 1000])
        self.start()

    def calm_down(self):
        """No more faults or requests: all that is owed must now get done, by itself."""
        self.model.is_calm, self.full_steps, self.mishaps.faults_left = True, 0, 0
        if len(self.home.profiles) < len(homes.BOTS):
            self.reload(homes.BOTS)
        self.flush()
        self.subject.calm_down()
        for bot in sorted(self.checks.ledger.paused):
            self.decide(SetPause(bot, False, by=THE_OWNER))
        for _ in range(MAX_CALM_STEPS):
            self.flush()
            self.check()
            if self.flights or self.pending_work:
                self.land()
            elif (due := self.engine.timers.next()) is not None and self._is_work_left():
                self.now = max(self.now + 0.001, due)
            else:
                check(not self.subject.is_work_left(), "nothing is left waiting", self.subject.name)
                self.checks.at_the_end(self.now + DAY_SECONDS)
                return
        check(False, "the work comes to an end")

    def _is_work_left(self):
        ledger, later = self.checks.ledger, self.now + DAY_SECONDS
        will_wake = any(ledger.waking(place, later) for place in list(ledger.pending))
        return self._is_catching_up() or ledger.live or will_wake or self.subject.is_work_left()


def history(seed, subject=Subject, **options):
    """A finished run of the main job, with its `disk` (a MemoryDisk), last `home` and `now`."""
    return Simulation(seed, subject=subject, mishaps=False, **options).run()


if __name__ == "__main__":
    simulation = Simulation(int(sys.argv[1]))
    try:
        simulation.run()
    finally:
        for record in simulation.disk.facts:
            print(record.seq, f"{record.at - NOON:.1f}s", record.fact, repr(record.text[:60]))
