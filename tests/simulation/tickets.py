"""Tickets, Flows and merges in the simulation: who asks for what, git's part, and their rules."""

from simulation.homes import BOTS
from simulation.ledger import Reader, check
from simulation.subject import Subject

from wakeful.core.kernel import ids
from wakeful.core.kernel.caller import THE_OWNER
from wakeful.core.merge_requests import git_jobs, trials
from wakeful.core.merge_requests.held_starts import StartWork
from wakeful.core.merge_requests.merging import Abandon, Merge
from wakeful.core.merge_requests.reviews import MoveFlow, SubmittedCommit
from wakeful.core.merge_requests.rows import MERGE_REQUESTS, TRIALS
from wakeful.core.tickets import cases, delegations, tags
from wakeful.core.tickets.rows import DELEGATIONS, TAGS, TICKETS
from wakeful.core.tickets.vocabulary import ticket_in
from wakeful.core.turns.stopping import ResumeAssignment
from wakeful.models.scripted import call


class Tickets(Subject):
    name = "tickets"

    def __init__(self, simulation):
        super().__init__(simulation)
        self.ledger = TicketLedger()

    def _seen(self, table, fits=lambda row: True):
        """An id and a version, as last seen on disk."""
        row = self.people.row(table, fits)
        return (ids.public(table.prefix, row.id), row.version) if row else ("none", 1)

    def change(self):
        random, text = self.random, self.people.text()
        ticket = self.people.row(TICKETS)
        if not ticket or random.random() < 0.06:
            return cases.CreateTicket("a title", text, by=THE_OWNER)
        if trial := self.people.row(TRIALS, lambda row: row.state == "held"):
            id = ids.public(DELEGATIONS.prefix, trial.id)
            if random.random() < 0.5:
                return trials.StartDelegation(id, random.random() < 0.5, by=THE_OWNER)
        held = self.people.row(MERGE_REQUESTS, lambda row: row.is_start_held)
        if held and random.random() < 0.5:
            id = ids.public(MERGE_REQUESTS.prefix, held.id)
            return StartWork(id, random.random() < 0.5, by=THE_OWNER)
        if (merge := self.people.row(MERGE_REQUESTS)) and random.random() < 0.25:
            id = ids.public(MERGE_REQUESTS.prefix, merge.id)
            more = ResumeAssignment(
                ids.public(ids.ASSIGNMENT, merge.assignment), text, by=THE_OWNER
            )
            return random.choice(
                [
                    Abandon(id, by=THE_OWNER),
                    *[more] * 3,
                    *[Merge(id, merge.commit, by=THE_OWNER)] * 8,
                ]
            )
        id, version, name = ids.public(TICKETS.prefix, ticket.id), ticket.version, text[:9]
        current, tagged = ids.optional(DELEGATIONS.prefix, ticket.delegation), self._seen(TAGS)
        delegation, seen = self._seen(DELEGATIONS, lambda row: not row.ended)
        had = tuple(ids.public(TAGS.prefix, tag) for tag in ticket.tags)
        return random.choice(
            [
                *[
                    delegations.Delegate(
                        id, self.people.bot(), "", current, random.random() < 0.2, by=THE_OWNER
                    )
                ]
                * 5,
                delegations.AnswerDelegation(delegation, text, seen, by=THE_OWNER),
                delegations.ReleaseDelegation(delegation, seen, by=THE_OWNER),
                cases.EditTicket(id, version, None, text, by=THE_OWNER),
                cases.CloseTicket(id, "completed", "why", version, by=THE_OWNER),
                *[cases.ReopenTicket(id, version, by=THE_OWNER)] * 3,
                cases.SetCondition(
                    id, random.choice(["required", "required", "met"]), version, by=THE_OWNER
                ),
                cases.CommentOnTicket(id, text, by=THE_OWNER),
                cases.RelateTickets(id, "blocks", self._seen(TICKETS)[0], version, by=THE_OWNER),
                cases.SetTags(id, tagged[:1], had, by=THE_OWNER),
                tags.CreateTag(name, by=THE_OWNER),
                random.choice(
                    [
                        tags.RenameTag(tagged[0], name, tagged[1], by=THE_OWNER),
                        tags.DeleteTag(*tagged, by=THE_OWNER),
                    ]
                ),
            ]
        )

    def call(self, turn):
        random = self.random
        if turn.role == "reviewer":
            verdict = random.choice(["approved", "approved", "changes_requested"])
            return call("give_verdict", verdict=verdict, findings="some findings")
        if turn.assignment:
            return call("move_flow", transition="submit") if turn.role == "coder" else None
        here = ticket_in(turn.conversation)
        id, version = self._seen(TICKETS, lambda row: row.id == here)
        delegation, seen = self._seen(DELEGATIONS, lambda row: row.ticket == here and not row.ended)
        under = {"delegation_id": delegation if here else ""}
        merge = self.people.row(MERGE_REQUESTS, lambda row: row.conversation == turn.conversation)
        if merge and random.random() < 0.5:
            coder = ids.public(ids.ASSIGNMENT, merge.assignment)
            return call("merge", assignment_id=coder, commit=merge.commit, **under)
        work = {"title": "code", "instructions": "Write it.", "flow": "coder-review"}
        update = {"status": random.choice(["waiting", "inprogress", "done"]), "waiting_reason": "?"}
        closure = {"reason": "completed", "explanation": "why"}
        return random.choice(
            [
                *[call("create_assignment", **work, **under)] * 3,
                call(
                    "update_delegation", delegation_id=delegation, expected_version=seen, **update
                ),
                call("close_ticket", ticket_id=id, expected_version=version, **closure),
                call("delegate_ticket", ticket_id=id, bot=random.choice(BOTS)),
                call("create_ticket", title="a bot's", body="a body"),
            ]
        )

    def _commit(self):
        return f"{self.random.randrange(1, 6)}" * 40

    def result(self, order):
        if order.tool.name == "move_flow":
            return MoveFlow(
                order.turn.id, "submit", "", SubmittedCommit(self._commit(), "0", "a diff")
            )
        return None

    def heard(self, effect):
        if isinstance(effect, trials.TrialOwed):
            trial, why = effect.trial, "no such program" * (self.random.random() < 0.25)
            ended = trials.EndTrial(trial.id, trial.job, why)
            self.simulation.pending_work.setdefault(("chore", trial.job), ended)
        if not isinstance(effect, git_jobs.GitJobOwed):
            return
        merge = effect.merge
        endings = {
            "clone": [git_jobs.Cloned("main", "0", "it fails" * merge.despite_check)] * 10
            + [git_jobs.Unfit("no such program")],
            "check": [git_jobs.Outgrown(self._commit()), *[git_jobs.Rejected("a conflict")] * 2]
            + [git_jobs.CheckPassed("0", "9" * 40)] * 4,
            "land": [git_jobs.Overtaken(), *[git_jobs.Landed()] * 3],
            "return": [git_jobs.Returned()] * 4,
            "remove": [git_jobs.Removed()] * 4,
        }[merge.chore]
        ending = self.random.choice([*endings, git_jobs.GitJobFailed("git failed")])
        ended = git_jobs.EndGitJob(merge.id, merge.chore_seq, ending)
        self.simulation.pending_work.setdefault(("chore", merge.chore_seq), ended)

    def is_work_left(self):
        rows = self.simulation.disk.rows
        is_trying = any(row.state == "trying" for row in rows[TRIALS].values())
        return is_trying or any(row.chore for row in rows[MERGE_REQUESTS].values())


class TicketLedger(Reader):
    def __init__(self):
        self.closed, self.guarded, self.unwoken, self.landed = set(), set(), set(), set()
        # By ticket: its Delegation. By Delegation: its bot and status. By Assignment: its binding.
        self.current, self.bots, self.statuses, self.bindings = {}, {}, {}, {}
        # By merge request: its coder, its last reviewer and commit, and the commit approved.
        self.coders, self.reviews, self.approved = {}, {}, {}
        # By ticket whose condition is met: the commits that it is met for. By merge request: who
        # last asked for the merge.
        self.met, self.askers = {}, {}
        self.uncloned = set()

    def end_of_commit(self):
        check(not self.unwoken, "a Delegation and its Source are one commit", self.unwoken)

    def _ticket_closed(self, fact, record):
        is_held = fact.by.turn and fact.ticket in self.guarded
        check(not is_held, "a bot's close waits for the approval condition", record)
        self.closed.add(fact.ticket)

    def _ticket_reopened(self, fact, record):
        self.closed.remove(fact.ticket)

    def _condition_set(self, fact, record):
        check(not fact.by.turn, "only a person sets the approval condition", record)
        (self.guarded.add if fact.state == "required" else self.guarded.discard)(fact.ticket)
        earlier = self.met.pop(fact.ticket, ())
        if fact.state == "met":
            self.met[fact.ticket] = (*earlier, *fact.commits)

    def _ticket_delegated(self, fact, record):
        self.current[fact.ticket], self.bots[record.seq] = record.seq, fact.bot
        if fact.bot:
            self.unwoken.add(record.seq)

    def _delegate_woken(self, fact, record):
        self.unwoken.discard(fact.delegation)

    def _is_current(self, fact):
        return self.current.get(fact.ticket) == fact.delegation

    def _delegation_updated(self, fact, record):
        is_its_own = self._is_current(fact) and fact.by.name == self.bots[fact.delegation]
        check(is_its_own, "only the current delegate sets the status", record)
        self.statuses[fact.delegation] = fact.status

    def _delegation_answered(self, fact, record):
        is_open = self._is_current(fact) and self.statuses.get(fact.delegation) != "done"
        check(fact.ticket not in self.closed, "a closed case takes no answer", record)
        check(is_open, "only a current Delegation that is not done is answered", record)

    def _delegation_released(self, fact, record):
        check(self._is_current(fact), "only the current Delegation is released", record)
        del self.current[fact.ticket]

    def _assignment_bound(self, fact, record):
        self.bindings[fact.assignment] = fact

    def _check_fence(self, assignment, record):
        bound = self.bindings.get(assignment)
        passes = not bound or (self._is_current(bound) and bound.ticket not in self.closed)
        check(passes, "work starts only under the current Delegation, on an open case", record)

    def _request_sent(self, fact, record):
        self._check_fence(fact.assignment, record)

    def _merge_request_opened(self, fact, record):
        self.coders[record.seq] = fact.assignment
        self.uncloned.add(fact.assignment)

    def _clone_made(self, fact, record):
        self.uncloned.discard(self.coders[fact.merge_request])

    def _turn_started(self, fact, record):
        is_early = fact.assignment in self.uncloned
        check(not is_early, "a coder starts only once set-up and the check were tried", record)

    def _review_started(self, fact, record):
        self.reviews[fact.merge_request] = fact.reviewer, fact.commit

    def _merge_failed(self, fact, record):
        self.reviews[fact.merge_request] = self.reviews[fact.merge_request][0], fact.commit

    def _verdict_given(self, fact, record):
        reviewer, commit = self.reviews[fact.merge_request]
        check(fact.reviewer == reviewer, "only the Host's reviewer gives a verdict", record)
        self.approved[fact.merge_request] = fact.verdict == "approved" and commit

    def _merge_asked(self, fact, record):
        self.askers[fact.merge_request] = fact.by

    def _merge_cleared(self, fact, record):
        id, coder = fact.merge_request, self.coders[fact.merge_request]
        check(self.approved.get(id) == self.reviews[id][1], "only what was approved merges", record)
        ticket = self.bindings[coder].ticket if coder in self.bindings else 0
        check(ticket not in self.closed, "nothing of a closed case is merged", record)
        if self.askers[id].bot:
            self._check_fence(coder, record)
            is_seen = ticket not in self.met or self.approved[id] in self.met[ticket]
            check(is_seen, "a person's approval is for the commit that they saw", record)
        check(ticket not in self.guarded, "a merge waits for the approval condition", record)

    def _merge_landed(self, fact, record):
        check(fact.merge_request not in self.landed, "work is merged once", record)
        self.landed.add(fact.merge_request)
