"""Registers the subject of people and tokens."""

from ..kernel.subject import Subject
from . import facts, rules
from .changes import authorize
from .rows import PEOPLE, TOKENS

SUBJECT = Subject(
    facts=[
        facts.PersonAdded,
        facts.PersonChanged,
        facts.PersonRemoved,
        facts.TokenIssued,
        facts.TokenRevoked,
        facts.RequestMade,
    ],
    tables=[PEOPLE, TOKENS],
    operations=[
        rules.AddPerson,
        rules.ChangePerson,
        rules.RemovePerson,
        rules.IssueToken,
        rules.RevokeToken,
        rules.RecordRequest,
    ],
    authorize=authorize,
)
