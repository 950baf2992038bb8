"""Registers the subject of merge requests and reviews."""

from ..assignments.facts import RequestSent
from ..kernel.subject import Subject
from ..turns.facts import TurnEnded
from .facts import (
    CloneMade,
    CloneRemoved,
    CloneUpdated,
    MergeAbandoned,
    MergeAsked,
    MergeCleared,
    MergeFailed,
    MergeLanded,
    MergeRequestOpened,
    ReviewStarted,
    RoundsRenewed,
    TurnPassedOn,
    VerdictGiven,
)
from .git_jobs import has_job_under_way, on_turn_ended, serve_merge_request
from .merging import Abandon, Merge
from .reviews import on_request
from .rows import MERGE_REQUESTS, REVIEWS

SUBJECT = Subject(
    facts=[
        TurnPassedOn,
        MergeRequestOpened,
        CloneMade,
        ReviewStarted,
        VerdictGiven,
        RoundsRenewed,
        MergeAsked,
        MergeCleared,
        MergeFailed,
        CloneUpdated,
        MergeLanded,
        MergeAbandoned,
        CloneRemoved,
    ],
    tables=[MERGE_REQUESTS, REVIEWS],
    reactions=[(RequestSent, on_request), (TurnEnded, on_turn_ended)],
    duties={MERGE_REQUESTS: serve_merge_request},
    under_way=has_job_under_way,
    operations=[Merge, Abandon],
)
