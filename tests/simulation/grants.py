"""A second reading of grants: which calls they cover, from the Facts alone."""

import json
from collections import defaultdict

from simulation.ledger import Reader, check


class Grants(Reader):
    def __init__(self, ledger):
        self.ledger, self.asked, self.active = ledger, {}, {}
        # The calls to the web of each Assignment or Orchestrator's Turn: their answers and URLs.
        self.web_calls, self.work_of = defaultdict(set), {}

    def _turn_started(self, fact, record):
        self.work_of[record.seq] = fact.assignment or record.seq

    def _tool_started(self, fact, record):
        if fact.tool in ("web_fetch", "web_search"):
            url = self._arguments(fact.answer, fact.call).get("url")
            self.web_calls[self.work_of[fact.turn]].add((fact.answer, url))

    def _arguments(self, answer, index):
        return json.loads(self.ledger.answers[answer][index]["arguments"] or "{}")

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
        arguments = self._arguments(answer, index)
        read = {url for at, url in self.web_calls[turn.assignment or turn.id] if at < answer}
        stands = not read or (tool == "web_fetch" and read == {arguments["url"]})
        return any(
            (bot, asked["tool"]) == (turn.bot, tool)
            and fact.assignment in (0, turn.assignment)
            and (stands or fact.assignment)
            and (turn.trusted or fact.holds_after_outsiders)
            and (fact.kind == "tool" or asked["arguments"] == arguments)
            for fact, asked, bot in self.active.values()
        )
