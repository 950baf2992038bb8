"""What people and other programs ask of a simulated Host. Much of it is stale, and refused."""

import re

from simulation.homes import BOTS, CONVERSATIONS, TOPICS

from wakeful.core.approvals.grants import RevokeGrant
from wakeful.core.approvals.rows import APPROVALS, GRANTS
from wakeful.core.approvals.rules import DecideApproval
from wakeful.core.assignments.rows import ASSIGNMENTS
from wakeful.core.bots.pausing import SetPause
from wakeful.core.conversations.rules import ResetConversation
from wakeful.core.erasure.forgetting import ForgetConversation, ForgetSource
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.sources.files import File
from wakeful.core.sources.rows import Origin
from wakeful.core.sources.rules import Admit, DismissPending, RepairInbox, RepairSource
from wakeful.core.sources.tables import SOURCES
from wakeful.core.turns.retrying import RepairTurn, TryTurnNow
from wakeful.core.turns.stopping import ResumeAssignment, StopAssignment, StopTurn
from wakeful.core.turns.tables import TURNS

OWNER = "owner"


def names_in(text):
    """Each of people's texts starts with a name of its own."""
    return set(re.findall(r"text-\d{4}\.", text))


class People:
    """They see only what is on disk. No two of their texts are alike."""

    def __init__(self, random, disk, forgets):
        self.random, self.disk, self.texts = random, disk, 0
        self.weights = {
            self.message: 10,
            self.event: 10,
            self.approval: 8,
            self.revoke: 0.7,
            self.repair: 2,
            self.stop: 1.5,
            self.resume: 0.7,
            self.pause: 1.2,
            self.reset: 0.5,
            self.forget: random.choice([0, 0.5, 3]) * forgets,
        }

    def change(self):
        return self.random.choices(list(self.weights), self.weights.values())[0]()

    def text(self):
        self.texts += 1
        return f"text-{self.texts:04}." + " wörd" * self.random.choice([0, 0, 3, 60, 700])

    def bot(self):
        return self.random.choice((BOTS[0], *BOTS))

    def place(self):
        return self.bot(), self.random.choice(CONVERSATIONS)

    def row(self, table, fits=lambda row: True):
        """Mostly a row that fits; else any."""
        rows = list(self.disk.rows[table].values())
        fitting = list(filter(fits, rows)) if self.random.random() < 0.85 else []
        return self.random.choice(fitting or rows or [None])

    def id(self, table, fits=lambda row: True):
        row = self.row(table, fits)
        return ids.public(table.prefix, row.id if row else 1)

    def message(self):
        bot, conversation = self.place()
        addressed = conversation == "dm" or self.random.random() < 0.7
        trusted = conversation == "dm" or self.random.random() < 0.5
        origin = Origin(
            bot, conversation, "message", "human", OWNER, addressed=addressed, trusted=trusted
        )
        files = (File("a.txt", "text/plain", b"a file"),) if self.random.random() < 0.05 else ()
        return Admit(origin, self.text(), files, by=THE_OWNER)

    def event(self):
        topic, trusted = self.random.choice(TOPICS), self.random.random() < 0.8
        origin = Origin(*self.place(), "event", "external", "ci", topic, trusted=trusted)
        return Admit(origin, self.text(), by=THE_OWNER)

    def approval(self):
        id = self.id(APPROVALS, lambda row: row.state == "pending")
        decision = self.random.choice(["allow", "allow", "deny"])
        scopes = ["once", "once", "assignment", "always"] if decision == "allow" else ["once"]
        scope, together = self.random.choice(scopes), self.random.random() < 0.3
        return DecideApproval(id, decision, "", scope, together, by=THE_OWNER)

    def revoke(self):
        return RevokeGrant(self.id(GRANTS, lambda row: row.state == "active"), by=THE_OWNER)

    def repair(self):
        repair = self.random.choice(["retry", "retry", "dismiss"])
        if self.random.random() < 0.1:
            return DismissPending(*self.place(), by=THE_OWNER)
        if self.random.random() < 0.4:
            return RepairInbox(self.bot(), repair, by=THE_OWNER)
        if self.random.random() < 0.3:
            return RepairTurn(self.id(TURNS, lambda it: it.state == "failed"), repair, by=THE_OWNER)
        if self.random.random() < 0.3:
            return TryTurnNow(self.id(TURNS, lambda it: it.hold == "provider"), by=THE_OWNER)
        return RepairSource(
            self.id(SOURCES, lambda it: it.state == "needs_repair"), repair, by=THE_OWNER
        )

    def stop(self):
        if self.random.random() < 0.5:
            return StopTurn(self.id(TURNS, lambda row: row.is_live), by=THE_OWNER)
        return StopAssignment(self.id(ASSIGNMENTS, lambda row: row.in_turn), by=THE_OWNER)

    def resume(self):
        return ResumeAssignment(
            self.id(ASSIGNMENTS, lambda it: it.stopped_by), self.text(), by=THE_OWNER
        )

    def pause(self):
        return SetPause(self.random.choice(("", *BOTS)), self.random.random() < 0.25, by=THE_OWNER)

    def reset(self):
        return ResetConversation(*self.place(), by=THE_OWNER)

    def forget(self):
        if self.random.random() < 0.15:
            return ForgetConversation(*self.place(), by=THE_OWNER)
        return ForgetSource(self.id(SOURCES), by=THE_OWNER)
