"""Registers the subject of Turns."""

from ..kernel.subject import Subject
from .facts import (
    EndingPlanned,
    PromptChanged,
    SilenceChosen,
    TurnContinued,
    TurnEnded,
    TurnHeld,
    TurnResumed,
    TurnStarted,
)
from .retrying import RepairTurn, TryTurnNow
from .steps import serve_turn
from .stopping import ResumeAssignment, StopAssignment, StopTurn
from .tables import TURNS

SUBJECT = Subject(
    facts=[
        TurnStarted,
        PromptChanged,
        TurnHeld,
        TurnContinued,
        TurnResumed,
        SilenceChosen,
        EndingPlanned,
        TurnEnded,
    ],
    tables=[TURNS],
    duties={TURNS: serve_turn},
    operations=[StopAssignment, ResumeAssignment, StopTurn, RepairTurn, TryTurnNow],
)
