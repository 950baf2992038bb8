"""Registers the subject of transcripts and stored prompts."""

from ..kernel.subject import Subject
from .facts import (
    AnswerRejected,
    Compacted,
    HarvestShown,
    HistorySetAside,
    InputWithdrawn,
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

SUBJECT = Subject(
    facts=[
        HarvestShown,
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
    tables=[PROMPTS],
)
