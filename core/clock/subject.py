"""Registers the subject of the clock."""

from ..kernel.subject import Subject
from .facts import ClockJumped
from .rows import CLOCKS

SUBJECT = Subject(facts=[ClockJumped], tables=[CLOCKS])
