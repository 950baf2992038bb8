"""Registers the subject of watches."""

from ..approvals.facts import ApprovalSettled
from ..erasure.facts import TextErased
from ..kernel.subject import Subject
from .facts import WatchEnded, WatchFailed, WatchLooked, WatchSet
from .looks import serve_watch
from .rows import SEEN_ENTRIES, WATCHES
from .rules import CancelWatch, follow_erasure, start_if_allowed, sync_with_profiles

SUBJECT = Subject(
    facts=[WatchSet, WatchLooked, WatchFailed, WatchEnded],
    tables=[WATCHES, SEEN_ENTRIES],
    reactions=[(TextErased, follow_erasure), (ApprovalSettled, start_if_allowed)],
    duties={WATCHES: serve_watch},
    on_configure=sync_with_profiles,
    under_way=lambda world: bool(world.looks),
    operations=[CancelWatch],
)
