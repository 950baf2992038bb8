"""Registers the subject of approvals of tool calls."""

from ..kernel.subject import Subject
from .facts import ApprovalAsked, ApprovalSettled
from .rows import APPROVALS
from .rules import DecideApproval, expire

SUBJECT = Subject(
    facts=[ApprovalAsked, ApprovalSettled],
    tables=[APPROVALS],
    duties={APPROVALS: expire},
    operations=[DecideApproval],
)
