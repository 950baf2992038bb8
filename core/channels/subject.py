"""Registers the subject of chat channels' read marks and cursors."""

from ..kernel.subject import Subject
from .cursors import CURSORS, CursorMoved
from .read_marks import MARKS, ChannelRead

SUBJECT = Subject(
    facts=[ChannelRead, CursorMoved],
    tables=[MARKS, CURSORS],
)
