"""Who asks for an operation."""

from msgspec import Struct

from ..turns.rows import Turn
from .vocabulary import OWNER


class Caller(Struct, frozen=True, array_like=True, gc=False):
    """A person, an outside sender, or a bot in a Turn. Facts and rows store it as an array."""

    name: str
    turn: int = 0
    conversation: str = ""
    # Whether no outsider's text was behind it (rule 29), and its Turn's depth (rule 23).
    trusted: bool = True
    depth: int = 0

    @classmethod
    def of(cls, turn: Turn) -> "Caller":
        return cls(turn.bot, turn.id, turn.conversation, turn.trusted, turn.depth)

    @property
    def bot(self) -> str:
        """The bot's name, or an empty string if the caller is no bot."""
        return self.name if self.turn else ""


THE_OWNER = Caller(OWNER)
