"""Registers the subject of Sources and their files."""

from ..kernel.subject import Subject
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
    operations=[Admit, RepairSource, RepairInbox, DismissPending],
)
