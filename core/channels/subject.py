"""Registers the subject of chat channels."""

from ..kernel.subject import Subject
from .admitting import AdmitFromChat
from .commands import AnswerChatCommand
from .cursors import CURSORS, CursorMoved
from .read_marks import MARKS, ChannelRead
from .voice import VoiceTranscribed

SUBJECT = Subject(
    facts=[ChannelRead, CursorMoved, VoiceTranscribed],
    tables=[MARKS, CURSORS],
    operations=[AdmitFromChat, AnswerChatCommand],
)
