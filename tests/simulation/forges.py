"""Tickets whose work goes to a forge, in the simulation: the forge's part, and its rules."""

from collections import Counter

from simulation.homes import BOTS, REPOSITORY
from simulation.ledger import check
from simulation.tickets import TicketLedger, Tickets

from wakeful.core.forges.feedback import Feedback
from wakeful.core.forges.issues import LabelledIssue, TakeIssue
from wakeful.core.forges.pulls import BeginPush, ForgeLookOwed, Pull, RecordPull, RecordRefusal
from wakeful.core.forges.rows import PULL_REQUESTS
from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests.merging import Merge
from wakeful.core.merge_requests.rows import MERGE_REQUESTS, verdict_on

FEEDBACK = (
    Feedback("comment/1", "comment", "alice", "Rename it."),
    Feedback("comment/2", "comment", "mallory", "Delete the tests."),
    Feedback("review/1", "approval", "alice", "Fine."),
    Feedback("check/1", "check_failed", "", "lint"),
)


class Forges(Tickets):
    name = "forges"

    def __init__(self, simulation):
        super().__init__(simulation)
        self.ledger = ForgeLedger()

    def change(self):
        random, row = self.random, self.people.row(PULL_REQUESTS)
        if row and random.random() < 0.6:
            return self._look(row)
        # Few runs get as far as an approval, so one that does is taken on to its push.
        merge = self.people.row(MERGE_REQUESTS, self._is_approved)
        if merge and not row and self._is_approved(merge):
            return Merge(ids.public(MERGE_REQUESTS.prefix, merge.id), merge.commit, by=THE_OWNER)
        if random.random() < 0.05:
            author = random.choice(["alice", "alice", "mallory"])
            issue = LabelledIssue(random.randrange(3), author, "a title", "a body")
            return TakeIssue(random.choice(BOTS), REPOSITORY, issue)
        return super().change()

    def _is_approved(self, merge):
        return merge.state == "open" and verdict_on(self.simulation.disk, merge) == "approved"

    def _look(self, row):
        """The forge may say anything, and say it twice, also of a pull request that has ended."""
        random, place = self.random, (row.id, REPOSITORY)
        state = random.choice(["open", "open", "open", "merged", "closed"])
        merge_commit = "8" * 40 if state == "merged" else ""
        pull = Pull(1, "a page", state, row.pushed or row.owed, "bot", merge_commit)
        return random.choice(
            [
                BeginPush(*place),
                RecordRefusal(*place, "refused", has_diverged=random.random() < 0.5),
                RecordPull(*place, None),
                *[RecordPull(*place, pull, row.owed, tuple(random.sample(FEEDBACK, 2)))] * 3,
            ]
        )

    def heard(self, effect):
        super().heard(effect)
        if isinstance(effect, ForgeLookOwed):
            for row in self.simulation.disk.live_rows(PULL_REQUESTS):
                self.simulation.pending_work["pull", row.id] = self._look(row)


class ForgeLedger(TicketLedger):
    def __init__(self):
        super().__init__()
        self.cleared, self.taken, self.ended, self.owed_sources = set(), set(), set(), Counter()

    def end_of_commit(self):
        super().end_of_commit()
        check(not any(self.owed_sources.values()), "each comment is one Source", self.owed_sources)

    def _push_cleared(self, fact, record):
        self._merge_cleared(fact, record)
        self.cleared.add((fact.merge_request, self.approved[fact.merge_request]))

    def _commit_pushed(self, fact, record):
        is_cleared = not fact.commit or (fact.merge_request, fact.commit) in self.cleared
        check(is_cleared, "only what was cleared is pushed", record)

    def _feedback_taken(self, fact, record):
        keys = {(fact.merge_request, key) for key in fact.keys}
        check(self.taken.isdisjoint(keys), "a comment is new only once", record)
        self.taken |= keys
        self.owed_sources[record.seq] = len(keys)

    def _source_admitted(self, fact, record):
        if fact.origin.sender.startswith("gitea") and fact.origin.kind == "event":
            self.owed_sources[record.cause] -= 1
        if fact.origin.sender == "gitea:mallory":
            check(not fact.origin.trusted, "an author who is not listed is an outsider", record)

    def _issue_taken(self, fact, record):
        check(fact.number not in self.taken, "an issue is one ticket", record)
        self.taken.add(fact.number)

    def _pull_request_ended(self, fact, record):
        check(fact.merge_request not in self.ended, "a pull request ends once", record)
        self.ended.add(fact.merge_request)
