"""Registers the subject of messages, and Lines between bots."""

from ..kernel.subject import Subject
from ..sources.facts import ChainStopped
from .bot_to_bot import forward_to_asker, stop_at_both_ends
from .facts import ChainRenewed, LineOpened, MessageSent
from .rows import LINES
from .rules import ResetConversation, notify_waiters

SUBJECT = Subject(
    facts=[MessageSent, LineOpened, ChainRenewed],
    tables=[LINES],
    reactions=[
        (MessageSent, notify_waiters),
        (MessageSent, forward_to_asker),
        (ChainStopped, stop_at_both_ends),
    ],
    operations=[ResetConversation],
)
