"""Registers the subject of merge requests and reviews."""

from ..assignments.facts import RequestSent
from ..kernel.subject import Subject
from ..tickets.facts import AssignmentBound, DelegationReleased, TicketClosed, TicketDelegated
from ..turns.facts import TurnEnded, TurnStarted
from . import trials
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
    TrialAsked,
    TrialEnded,
    TrialFailed,
    TurnPassedOn,
    VerdictGiven,
)
from .git_jobs import has_job_under_way, on_turn_ended, serve_merge_request
from .held_starts import StartWork, on_start_settled
from .merging import Abandon, Merge
from .reviews import on_request
from .rows import MERGE_REQUESTS, REVIEWS, TRIALS

SUBJECT = Subject(
    facts=[
        TurnPassedOn,
        TrialAsked,
        TrialFailed,
        TrialEnded,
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
    tables=[MERGE_REQUESTS, REVIEWS, TRIALS],
    reactions=[
        (RequestSent, on_request),
        (TurnEnded, on_turn_ended),
        (CloneMade, on_start_settled),
        (MergeAbandoned, on_start_settled),
        (TicketDelegated, trials.on_delegated),
        (DelegationReleased, trials.recheck_trials),
        (TicketClosed, trials.recheck_trials),
        (TurnStarted, trials.on_turn_started),
        (AssignmentBound, trials.on_bound),
    ],
    duties={MERGE_REQUESTS: serve_merge_request, TRIALS: trials.serve_trial},
    under_way=has_job_under_way,
    operations=[trials.StartDelegation, StartWork, Merge, Abandon],
)
