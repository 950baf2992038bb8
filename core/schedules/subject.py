"""What this subject registers."""

from ..erasure.facts import TextErased
from ..kernel.subject import Subject
from .facts import ScheduleEnded, ScheduleFired, ScheduleSet, ScheduleSkipped
from .rows import PACES, SCHEDULE_NAMES, SCHEDULES
from .rules import CancelSchedule, cancel_the_forgotten, follow_the_yaml, serve_schedule, text_seqs

SUBJECT = Subject(
    facts=[ScheduleSet, ScheduleFired, ScheduleSkipped, ScheduleEnded],
    tables=[SCHEDULES, SCHEDULE_NAMES, PACES],
    reactions=[(TextErased, cancel_the_forgotten)],
    duties={SCHEDULES: serve_schedule},
    on_configure=follow_the_yaml,
    other_texts=text_seqs,
    operations=[CancelSchedule],
)
