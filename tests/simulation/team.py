"""People and tokens in the simulation: they ask for anything, and get only what is theirs."""

from collections import Counter

from msgspec.structs import replace
from simulation.homes import BOTS
from simulation.ledger import NAMES, Reader, check
from simulation.subject import Subject

from wakeful.core.kernel.caller import THE_OWNER, Caller
from wakeful.core.kernel.operation import Operation
from wakeful.core.people import rules
from wakeful.core.people.rows import PEOPLE, TOKENS
from wakeful.core.sources.rules import Admit

ROLES = "owner", "approver", "member", "viewer"


class Team(Subject):
    def __init__(self, simulation):
        super().__init__(simulation)
        self.ledger = TeamLedger()

    def change(self):
        random, name = self.random, self.random.choice(NAMES)
        if random.random() < 0.25:
            terms = random.choice(ROLES), random.choice([("*",), BOTS[:1]]), random.random() < 0.5
            lifetime = random.choice([None, 600])
            return random.choice(
                [
                    *[rules.AddPerson(name, *terms, returning=True, by=THE_OWNER)] * 3,
                    rules.ChangePerson(name, *terms, by=THE_OWNER),
                    rules.RemovePerson(name, by=THE_OWNER),
                    rules.IssueToken("t", "0", name, expires_in_seconds=lifetime, by=THE_OWNER),
                    rules.RevokeToken(self.people.id(TOKENS), by=THE_OWNER),
                ]
            )
        change, person = self.people.change(), self.people.row(PEOPLE)
        if not (person and isinstance(change, Operation)) or random.random() < 0.5:
            return change
        token = self.people.row(TOKENS, lambda row: row.person == person.id)
        holder = token.id if token and token.person == person.id else person.id
        by = Caller(person.name, trusted=random.random() < 0.3, holder=holder)
        if isinstance(change, Admit):
            return Admit.message(change.origin.bot, change.text, by=by)
        return (
            rules.RecordRequest("login", by=by) if random.random() < 0.1 else replace(change, by=by)
        )


class TeamLedger(Reader):
    def __init__(self):
        self.names, self.terms, self.forgetting = {}, {}, Counter()

    def _person_added(self, fact, record):
        check(fact.name not in self.terms, "no two people have one name", record)
        self.names[record.seq], self.terms[fact.name] = fact.name, fact.terms

    def _person_changed(self, fact, record):
        self.terms[self.names[fact.person]] = fact.terms

    def _person_removed(self, fact, record):
        del self.terms[self.names[fact.person]]

    def _has_role(self, name, roles, record):
        if name in NAMES:
            terms = self.terms.get(name)
            check(terms and terms.role in roles, "a person does only what their role may", record)

    def _source_admitted(self, fact, record):
        origin = fact.origin
        self._has_role(origin.sender, ROLES[:3], record)
        if origin.sender in NAMES and (terms := self.terms[origin.sender]).role != "owner":
            is_given = terms.bots == ("*",) or origin.bot in terms.bots
            check(is_given, "a person talks to the bots that they are given", record)
            check(terms.trusted or not origin.trusted, "a member's text is an outsider's", record)

    def _approval_settled(self, fact, record):
        self._has_role(fact.by, ROLES[: 1 if fact.scope == "always" else 2], record)

    def _pause_set(self, fact, record):
        self._has_role(fact.by, ROLES[:1], record)

    def _forgetting_advanced(self, fact, record):
        if not fact.forgetting:
            self._pause_set(fact, record)
        self.forgetting[fact.by] += (not fact.forgetting) - fact.is_done

    def _text_erased(self, fact, record):
        """A `forget` of many commits goes on to its end, whatever becomes of whoever asked."""
        if not self.forgetting[fact.by]:
            self._pause_set(fact, record)

    _sources_dismissed = _text_erased
    _sources_retried = _grant_revoked = _pause_set
