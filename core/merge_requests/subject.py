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
    StartAsked,
    StartHeld,
    TaskAmended,
    TurnPassedOn,
    VerdictGiven,
)
from .git_jobs import has_job_under_way, on_turn_ended, serve_merge_request
from .held_starts import StartWork, on_start_settled
from .merging import Abandon, Merge
from .reviews import on_request
from .rows import MERGE_REQUESTS, REVIEWS

SUBJECT = Subject(
    facts=[
        TurnPassedOn,
        MergeRequestOpened,
        StartHeld,
        StartAsked,
        TaskAmended,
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
    reactions=[
        (RequestSent, on_request),
        (TurnEnded, on_turn_ended),
        (CloneMade, on_start_settled),
        (MergeAbandoned, on_start_settled),
    ],
    duties={MERGE_REQUESTS: serve_merge_request},
    under_way=has_job_under_way,
    operations=[StartWork, Merge, Abandon],
)
