"""Messages from a bot or from the Host."""

from ..facts.sources import MessageSent
from ..world import World


def announce(world: World, bot: str, conversation: str, text: str, turn: int = 0) -> None:
    """The Host says something in a Conversation. It is no Source, and wakes no one."""
    world.emit(MessageSent(bot, conversation, "system", turn), text, turn)
