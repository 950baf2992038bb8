"""Workers that are outside agents: their steps, their requests, and processes that are gone."""

from collections import Counter

from simulation.ledger import check
from simulation.subject import Subject

from wakeful.core.agents import answers
from wakeful.core.agents.tools import NOT_DELIVERED, Action, FinishedAction, PermissionTool
from wakeful.core.approvals.rows import APPROVALS


class Agents(Subject):
    name = "agents"

    def __init__(self, simulation):
        super().__init__(simulation)
        # By Turn and call: the allowed calls that did not reach their agent.
        self.undelivered = Counter()

    def call(self, turn):
        if not turn.assignment:
            return None
        kind, command = self.random.choice([("execute", "make"), ("execute", "ls"), ("edit", "")])
        fields, outcome = (command, kind, {}), self.random.choice([*answers.STATUSES, "submit"])
        return self.random.choice(
            [
                *[answers.asking("", "", Action(*fields))] * 3,
                answers.having_done("", "", FinishedAction(*fields, "completed", "ok")),
                answers.closing(f"It is so.\nOUTCOME: {outcome}", "", "end_turn", []),
            ]
        )

    def result(self, order):
        if not isinstance(order.tool, PermissionTool):
            return None
        turn, disk = order.turn, self.simulation.disk
        call = turn.id, order.arguments.title
        if turn.approval:
            check(disk.need(APPROVALS, turn.approval).state == "allowed", "it was allowed", call)
        elif not any(it.type == "grant_given" for it in disk.facts):
            check(self.undelivered[call] > 0, "an agent's approval is used once", call)
            self.undelivered[call] -= 1
        if self.random.random() < 0.5:
            self.undelivered[call] += 1
            return NOT_DELIVERED
        return {"status": "completed", "output": "ok"}
