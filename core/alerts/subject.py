"""Registers the subject of Alerts."""

from ..assignments.facts import AssignmentStopped
from ..kernel.subject import Subject
from ..outbox.facts import DeliveryDismissed, DeliveryEnded
from ..schedules.facts import ScheduleEnded
from ..sources.facts import ChainStopped, SourceAdmitted, SourcesDismissed, SourcesRetried
from ..transcripts.facts import HarvestShown, SourcesRead
from ..turns.facts import TurnContinued, TurnEnded, TurnHeld
from ..watches.facts import WatchEnded
from .causes import find_causes, look_again, serve_alert
from .facts import AlertCleared, AlertOpened, AlertRepeated, AlertTold
from .failed_assignments import clear_after_success
from .failed_work import drop_earlier_firings, end_dismissed_refusals
from .held_work import after_admission, after_hold, after_retry
from .rows import ALERTS

MOVES_OF_WORK = (
    *(HarvestShown, SourcesRead, TurnHeld, TurnContinued, TurnEnded, AssignmentStopped),
    *(SourcesDismissed, ChainStopped, ScheduleEnded, DeliveryEnded, DeliveryDismissed),
    WatchEnded,
)

SUBJECT = Subject(
    facts=[AlertOpened, AlertRepeated, AlertCleared, AlertTold],
    tables=[ALERTS],
    duties={ALERTS: serve_alert},
    reactions=[
        (SourceAdmitted, after_admission),
        (SourcesRetried, after_retry),
        (TurnHeld, after_hold),
        (SourcesDismissed, end_dismissed_refusals),
        (TurnEnded, drop_earlier_firings),
        (TurnEnded, clear_after_success),
        *((kind, look_again) for kind in MOVES_OF_WORK),
    ],
    on_configure=find_causes,
)
