"""Registers the subject of proposals."""

from ..approvals.facts import ApprovalSettled
from ..erasure.facts import TextErased
from ..kernel.subject import Subject
from .asking import cancel_erased, tell_if_refused
from .facts import ProposalMade, RevisionDrafted, RevisionEnded
from .revisions import is_any_owed, serve_revision, touch_decided
from .rows import REVISIONS

SUBJECT = Subject(
    facts=[ProposalMade, RevisionDrafted, RevisionEnded],
    tables=[REVISIONS],
    reactions=[
        (ApprovalSettled, tell_if_refused),
        (ApprovalSettled, touch_decided),
        (TextErased, cancel_erased),
    ],
    duties={REVISIONS: serve_revision},
    under_way=is_any_owed,
)
