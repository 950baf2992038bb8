"""What this subject registers."""

from ..kernel.subject import Subject
from ..sources.facts import ChainStopped
from .bot_to_bot import carry_back, stop_at_both_ends
from .facts import ChainRenewed, LineOpened, MessageSent
from .rows import LINES
from .rules import ResetConversation, tell_who_waits

SUBJECT = Subject(
    facts=[MessageSent, LineOpened, ChainRenewed],
    tables=[LINES],
    reactions=[
        (MessageSent, tell_who_waits),
        (MessageSent, carry_back),
        (ChainStopped, stop_at_both_ends),
    ],
    operations=[ResetConversation],
)
