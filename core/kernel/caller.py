"""Who asks for an operation."""

from msgspec import Struct

from ..turns.rows import Turn
from .vocabulary import DM, OWNER, PERSON_PREFIX, TOKEN_PREFIX


class Caller(Struct, frozen=True, array_like=True, gc=False):
    """A person, an outside sender, or a bot in a Turn. Facts and rows store it as an array."""

    name: str
    turn: int = 0
    conversation: str = ""
    # Whether no outsider's text was behind it (rule 29), and its Turn's depth (rule 23).
    trusted: bool = True
    depth: int = 0
    # The id of the person or the token whose rights bound it (rule 37). It is 0 for the Host's own
    # token, and for bots, webhooks and listed senders, which are bound by their settings.
    holder: int = 0

    @classmethod
    def of(cls, turn: Turn) -> "Caller":
        return cls(turn.bot, turn.id, turn.conversation, turn.trusted, turn.depth)

    @property
    def bot(self) -> str:
        """The bot's name, or an empty string if the caller is no bot."""
        return self.name if self.turn else ""

    @property
    def own_conversation(self) -> str:
        """Where its messages to a bot go."""
        if not self.holder:
            return DM
        return self.name if self.name.startswith(TOKEN_PREFIX) else PERSON_PREFIX + self.name


THE_OWNER = Caller(OWNER)


def is_direct(conversation: str) -> bool:
    """Whether it is someone's `own_conversation`."""
    return conversation == DM or conversation.startswith((PERSON_PREFIX, TOKEN_PREFIX))
