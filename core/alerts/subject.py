"""Registers the subject of Alerts."""

from ..kernel.subject import Subject
from .announcing import serve_alert
from .facts import AlertCleared, AlertOpened, AlertRepeated, AlertTold
from .rows import ALERTS

SUBJECT = Subject(
    facts=[AlertOpened, AlertRepeated, AlertCleared, AlertTold],
    tables=[ALERTS],
    duties={ALERTS: serve_alert},
)
