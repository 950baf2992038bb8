"""What this subject registers."""

from ..kernel.subject import Subject
from .facts import PauseSet
from .rows import BOTS

SUBJECT = Subject(
    facts=[PauseSet],
    tables=[BOTS],
)
