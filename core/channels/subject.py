"""Registers the subject of chat channels' read marks."""

from ..kernel.subject import Subject
from .read_marks import MARKS, ChannelRead

SUBJECT = Subject(
    facts=[ChannelRead],
    tables=[MARKS],
)
