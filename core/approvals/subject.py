"""Registers the subject of approvals of tool calls, and of grants."""

from ..erasure.facts import TextErased
from ..kernel.subject import Subject
from ..transcripts.facts import HarvestShown, RequestsShown, SourcesRead
from .facts import ApprovalAsked, ApprovalSettled, GrantGiven, GrantOffered, GrantRevoked
from .grants import RevokeGrant, revoke_forgotten
from .rows import APPROVALS, GRANTS
from .rules import DecideApproval, expire
from .web_text import WEB_READINGS, WebTextShown, follow_harvest, follow_reading, follow_requests

SUBJECT = Subject(
    facts=[ApprovalAsked, ApprovalSettled, GrantOffered, GrantGiven, GrantRevoked, WebTextShown],
    tables=[APPROVALS, GRANTS, WEB_READINGS],
    duties={APPROVALS: expire},
    reactions=[
        (TextErased, revoke_forgotten),
        (HarvestShown, follow_harvest),
        (SourcesRead, follow_reading),
        (RequestsShown, follow_requests),
    ],
    operations=[DecideApproval, RevokeGrant],
)
