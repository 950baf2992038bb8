"""Registers the subject of schedules."""

from ..erasure.facts import TextErased
from ..kernel.subject import Subject
from .facts import ScheduleEnded, ScheduleFired, ScheduleSet, ScheduleSkipped
from .replanning import ScheduleMoved
from .rows import PACES, SCHEDULE_NAMES, SCHEDULES
from .rules import CancelSchedule, cancel_erased, serve_schedule, sync_with_profiles, text_seqs

SUBJECT = Subject(
    facts=[ScheduleSet, ScheduleFired, ScheduleSkipped, ScheduleMoved, ScheduleEnded],
    tables=[SCHEDULES, SCHEDULE_NAMES, PACES],
    reactions=[(TextErased, cancel_erased)],
    duties={SCHEDULES: serve_schedule},
    on_configure=sync_with_profiles,
    other_texts=text_seqs,
    operations=[CancelSchedule],
)
