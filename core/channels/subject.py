"""Registers the subject of chat channels."""

from ..kernel.subject import Subject
from .admitting import AdmitFromChat
from .commands import AnswerChatCommand
from .cursors import CURSORS, CursorMoved
from .read_marks import MARKS, ChannelRead
from .voice import VOICE_CALLS, VoiceSent, VoiceTranscribed, VoiceUnreached, count_if_cut_short

SUBJECT = Subject(
    facts=[ChannelRead, CursorMoved, VoiceSent, VoiceUnreached, VoiceTranscribed],
    tables=[MARKS, CURSORS, VOICE_CALLS],
    duties={VOICE_CALLS: count_if_cut_short},
    operations=[AdmitFromChat, AnswerChatCommand],
)
