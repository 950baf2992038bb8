"""Registers the subject of Policy's cooldowns."""

from ..kernel.subject import Subject
from .rows import COOLDOWNS

SUBJECT = Subject(
    tables=[COOLDOWNS],
)
