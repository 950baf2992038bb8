"""A second reading of grants: which calls they cover, from the Facts alone."""

import json

from simulation.ledger import Reader, check


class Grants(Reader):
    def __init__(self, ledger):
        self.ledger, self.asked, self.active = ledger, {}, {}

    def _approval_asked(self, fact, record):
        self.asked[record.seq] = {"tool": fact.tool, "arguments": json.loads(record.text)}

    _proposal_made = _approval_asked

    def _approval_settled(self, fact, record):
        self.asked[fact.approval]["scope"] = fact.state == "allowed" and fact.scope

    def _grant_given(self, fact, record):
        asked = self.asked[fact.approval]
        scope = "assignment" if fact.assignment else "always"
        check(asked.get("scope") == scope, "a grant has the scope that a person chose", record)
        is_bounded = fact.assignment or not (fact.holds_after_outsiders or fact.kind == "tool")
        check(is_bounded, "a standing grant is for one thing, in trusted work", record)
        self.active[record.seq] = fact, asked, self.ledger.approvals[fact.approval].bot

    def _grant_revoked(self, fact, record):
        check(self.active.pop(fact.grant, None), "a grant is revoked once", record)

    def cover(self, turn, tool):
        """Whether a grant covers the Turn's next call."""
        answer, index = turn.open_calls[0]
        arguments = json.loads(self.ledger.answers[answer][index]["arguments"] or "{}")
        return any(
            (bot, asked["tool"]) == (turn.bot, tool)
            and fact.assignment in (0, turn.assignment)
            and (turn.trusted or fact.holds_after_outsiders)
            and (fact.kind == "tool" or asked["arguments"] == arguments)
            for fact, asked, bot in self.active.values()
        )
