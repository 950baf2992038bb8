"""A second reading of rule 10: a reply that came with a call is sent only if its step worked."""

import json

from simulation.ledger import Reader, check

# Said here, so that a tool that is wrongly declared only to confirm is caught.
CONFIRMING_TOOLS = {"save_note"}
DOUBTS = {"error", "caveat", "cut", "approval_id"}


class Replies(Reader):
    def __init__(self):
        # By Turn: the calls of its last answer that have no result, and what the model must see.
        self.open_calls, self.unseen = {}, {}

    def _model_answered(self, fact, record):
        self.open_calls[fact.turn], self.unseen[fact.turn] = fact.calls, []

    def _tool_started(self, fact, record):
        if fact.tool not in CONFIRMING_TOOLS:
            self.unseen[fact.turn].append(fact.tool)

    def _tool_finished(self, fact, record):
        self.open_calls[fact.turn] -= 1
        self.unseen[fact.turn] += DOUBTS & json.loads(record.text).keys()

    def _message_sent(self, fact, record):
        if fact.closing:
            doubts = self.open_calls.get(fact.turn) or self.unseen.get(fact.turn)
            check(not doubts, "a reply is sent only if its step worked", record, doubts)
