"""Schedules, other bots and chat channels in the simulation, and their rules."""

from simulation.homes import BOTS
from simulation.ledger import DAY_SECONDS, Reader, check
from simulation.subject import Subject

from wakeful.core.channels.commands import AnswerChatCommand
from wakeful.core.channels.cursors import MoveCursor
from wakeful.core.channels.read_marks import MoveMark
from wakeful.core.channels.voice import EndTranscription, StartTranscription, VoiceSent
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.outbox.rows import DELIVERIES
from wakeful.core.outbox.rules import Attempt, Due, RecordAttempt, RepairDelivery
from wakeful.core.prompt import Usage
from wakeful.core.schedules.rows import SCHEDULES
from wakeful.core.schedules.rules import CancelSchedule
from wakeful.models.scripted import call


class Reach(Subject):
    name = "reach"

    def __init__(self, simulation):
        super().__init__(simulation)
        self.ledger = ReachLedger()
        self.drops_copies = self.random.random() < 0.3

    def change(self):
        if self.random.random() < 0.6:
            return self.people.change()
        if self.random.random() < 0.05:
            if int(self.simulation.now) % 2:
                return MoveCursor(self.people.bot(), "chat", str(self.simulation.now))
            return MoveMark(self.people.bot(), "chat", self.simulation.now)
        if self.random.random() < 0.05:
            return StartTranscription(VoiceSent(self.people.bot(), "whisper", Usage(50), 0))
        if self.random.random() < 0.2:
            text = self.random.choice(["/status", "/stop", "/resume", "/retry", "/usage", "/new"])
            return AnswerChatCommand(self.people.bot(), "chat:1", text, by=THE_OWNER)
        if self.random.random() < 0.2:
            return CancelSchedule(self.people.id(SCHEDULES, lambda row: row.due), by=THE_OWNER)
        id = self.people.id(DELIVERIES, lambda row: row.state in ("failed", "unknown"))
        return RepairDelivery(id, self.random.choice(["retry", "dismiss"]), by=THE_OWNER)

    def call(self, turn):
        if turn.assignment:
            return None
        when = self.random.choice(
            [{"in_seconds": 90}, {"in_seconds": 900}, {"every_seconds": 7200}]
        )
        return self.random.choice(
            [
                call("set_schedule", text="later", plain=self.random.random() < 0.5, **when),
                call("set_schedule", text="later", reply="It is set.", **when),
                call("send_message", text="over there", to="chat:2"),
                *[call("send_message", text="over to you", to=f"bot:{bot}") for bot in BOTS] * 2,
            ]
        )

    def heard(self, effect):
        if isinstance(effect, Due):
            id = effect.delivery.id
            self.simulation.pending_work["attempt", id] = Attempt(id, self.drops_copies)

    def answered(self, change, answer):
        """An Outgoing is handed to the service, which may take it whatever it then answers."""
        if isinstance(change, StartTranscription):
            ending = EndTranscription(answer, was_reached=self.random.random() < 0.5)
            self.simulation.pending_work["voice", answer] = ending
        if isinstance(change, Attempt) and answer is not None:
            id, may_have = change.delivery, self.ledger.may_have_arrived
            check(self.drops_copies or id not in may_have, "no message is sent twice", id)
            is_calm = self.simulation.model.is_calm
            troubles = [] if is_calm else ["passing", "passing", "failed", "unknown"]
            result = self.random.choice(["sent"] * 10 + troubles)
            if result in ("sent", "unknown"):
                may_have.add(id)
            self.simulation.pending_work["result", id] = RecordAttempt(id, result, "a reason")

    def at_rest(self):
        simulation = self.simulation
        for id, (plan, due) in self.ledger.schedules.items():
            is_halted = simulation.checks.is_halted(plan.bot, simulation.home)
            may_wait = due is None or due > simulation.now or is_halted or plan.paced
            may_wait = may_wait or simulation.now < self.ledger.spared_until.get(id, 0)
            check(may_wait, "a schedule that is due fires", id)

    def calm_down(self):
        # They can bring more each day than a small budget pays for.
        for row in self.simulation.disk.live_rows(SCHEDULES):
            if row.plan.timing.repeats:
                id = ids.public(SCHEDULES.prefix, row.id)
                self.simulation.decide(CancelSchedule(id, by=THE_OWNER))

    def is_work_left(self):
        return any(row.is_live for row in self.simulation.disk.rows[DELIVERIES].values())


class ReachLedger(Reader):
    def __init__(self):
        self.schedules, self.may_have_arrived, self.spared_until = {}, set(), {}

    def _clock_jumped(self, fact, record):
        if fact.was_set:
            self.spared_until = {id: at + fact.seconds for id, at in self.spared_until.items()}
        for id, (plan, due) in self.schedules.items():
            is_passed = due is not None and due <= record.at and not plan.timing.repeats
            if is_passed and fact.seconds > 30 * DAY_SECONDS:
                self.spared_until[id] = record.at + DAY_SECONDS

    def _schedule_set(self, fact, record):
        self.schedules[record.seq] = fact.plan, fact.due

    def _schedule_fired(self, fact, record):
        plan, due = self.schedules[fact.schedule]
        check(due is not None and due <= record.at, "a schedule fires only when it is due", record)
        is_ahead = fact.next_due is None or fact.next_due > record.at
        check(is_ahead, "a schedule fires once for all the times that it missed", record)
        self.schedules[fact.schedule] = plan, fact.next_due

    _schedule_skipped = _schedule_fired

    def _schedule_moved(self, fact, record):
        plan, due = self.schedules[fact.schedule]
        check(fact.due < due, "a clock that goes back only brings a schedule nearer", record)
        self.schedules[fact.schedule] = plan, fact.due

    def _schedule_ended(self, fact, record):
        self.schedules[fact.schedule] = self.schedules[fact.schedule][0], None

    def _delivery_retried(self, fact, record):
        self.may_have_arrived.discard(fact.delivery)
