"""Registers the subject of bots and their pauses."""

from ..kernel.subject import Subject
from .facts import PauseSet
from .pausing import SetPause
from .rows import BOTS

SUBJECT = Subject(
    facts=[PauseSet],
    tables=[BOTS],
    operations=[SetPause],
)
