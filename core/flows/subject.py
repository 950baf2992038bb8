"""Registers the subject of Flows."""

from ..kernel.subject import Subject
from .facts import FlowMoved
from .rows import FLOW_PLACES

SUBJECT = Subject(
    facts=[FlowMoved],
    tables=[FLOW_PLACES],
)
