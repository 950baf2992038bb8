"""Registers the subject of Sources and their files."""

from ..kernel.subject import Subject
from ..transcripts.facts import HarvestShown
from .backlog import dismiss_oldest_left_out
from .facts import (
    ChainStopped,
    FileFilled,
    FileStored,
    SourceAdmitted,
    SourcesDismissed,
    SourcesRetried,
)
from .rules import Admit, DismissPending, RepairInbox, RepairSource
from .tables import SOURCES

SUBJECT = Subject(
    facts=[FileStored, FileFilled, SourceAdmitted, SourcesRetried, SourcesDismissed, ChainStopped],
    tables=[SOURCES],
    reactions=[(HarvestShown, dismiss_oldest_left_out)],
    operations=[Admit, RepairSource, RepairInbox, DismissPending],
)
