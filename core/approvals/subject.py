"""Registers the subject of approvals of tool calls, and of grants."""

from ..erasure.facts import TextErased
from ..kernel.subject import Subject
from .facts import ApprovalAsked, ApprovalSettled, GrantGiven, GrantOffered, GrantRevoked
from .grants import RevokeGrant, revoke_forgotten
from .rows import APPROVALS, GRANTS
from .rules import DecideApproval, expire

SUBJECT = Subject(
    facts=[ApprovalAsked, ApprovalSettled, GrantOffered, GrantGiven, GrantRevoked],
    tables=[APPROVALS, GRANTS],
    duties={APPROVALS: expire},
    reactions=[(TextErased, revoke_forgotten)],
    operations=[DecideApproval, RevokeGrant],
)
