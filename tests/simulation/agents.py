"""Workers that are outside agents: their steps, their requests, and processes that are gone."""

from simulation.ledger import Reader
from simulation.subject import Subject

from wakeful.core.agents import answers
from wakeful.core.agents.tools import NOT_DELIVERED, Action, FinishedAction, PermissionTool


class Agents(Subject):
    name = "agents"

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
        if isinstance(order.tool, PermissionTool):
            return self.random.choice([NOT_DELIVERED, {"status": "completed", "output": "ok"}])


class KeptApprovals(Reader):
    """The allowed calls that did not reach their agent, and may run once more unasked."""

    def __init__(self, ledger):
        self.ledger, self.kept = ledger, set()

    def _key(self, turn, answer, index):
        call = self.ledger.answers[answer][index]
        return turn, call["name"], call["arguments"]

    def _tool_finished(self, fact, record):
        if fact.tool.startswith("agent_"):
            key = self._key(fact.turn, fact.answer, fact.call)
            self.kept.discard(key)
            if NOT_DELIVERED["not_run"] in record.text:
                self.kept.add(key)

    def cover(self, turn, call):
        return self._key(turn, *call) in self.kept
