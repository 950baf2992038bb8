"""Registers the subject of forges."""

from ..kernel.subject import Subject
from ..merge_requests.facts import MergeAbandoned, MergeLanded
from .facts import (
    CommitPushed,
    FeedbackTaken,
    IssueTaken,
    PullRequestEnded,
    PushCleared,
    PushFailed,
)
from .pulls import clear_removed_forges, on_merge_ended, serve_pull_request
from .rows import ISSUES, PULL_REQUESTS, TAKEN

SUBJECT = Subject(
    facts=[PushCleared, PushFailed, CommitPushed, FeedbackTaken, PullRequestEnded, IssueTaken],
    tables=[PULL_REQUESTS, TAKEN, ISSUES],
    reactions=[(MergeAbandoned, on_merge_ended), (MergeLanded, on_merge_ended)],
    duties={PULL_REQUESTS: serve_pull_request},
    on_configure=clear_removed_forges,
)
