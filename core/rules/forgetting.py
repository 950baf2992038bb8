"""Erasing text: a Source's, a Conversation's, or all that is past a bot's retention period."""

from ..record import Effect
from ..world import Change


class Erased(Effect, frozen=True):
    pass


class ForgetSource(Change, frozen=True):
    id: str
    by: str


class ForgetConversation(Change, frozen=True):
    bot: str
    conversation: str
    by: str
