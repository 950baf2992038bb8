"""Registers the subject of transcripts and stored prompts."""

from ..kernel.subject import Subject
from .facts import (
    AnswerRejected,
    Compacted,
    HarvestShown,
    HistorySetAside,
    InputWithdrawn,
    MessagesShown,
    ModelAnswered,
    ModelAsked,
    ModelFailed,
    ModelUnreached,
    NotesShown,
    PromptStored,
    Reminded,
    RequestsShown,
    SourcesRead,
    SummaryFailed,
    ToolFinished,
    ToolStarted,
    TranscriptReset,
    TurnDistrusted,
)
from .rows import PROMPTS
from .unshown import UNSHOWN

SUBJECT = Subject(
    facts=[
        HarvestShown,
        MessagesShown,
        SourcesRead,
        TurnDistrusted,
        RequestsShown,
        Reminded,
        NotesShown,
        ModelAsked,
        ModelUnreached,
        ModelFailed,
        AnswerRejected,
        ModelAnswered,
        Compacted,
        SummaryFailed,
        HistorySetAside,
        InputWithdrawn,
        TranscriptReset,
        ToolStarted,
        ToolFinished,
        PromptStored,
    ],
    tables=[UNSHOWN, PROMPTS],
)
