"""What this subject registers."""

from ..kernel.subject import Subject
from .rows import COOLDOWNS

SUBJECT = Subject(
    tables=[COOLDOWNS],
)
