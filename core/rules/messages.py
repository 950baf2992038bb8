"""Messages from a bot or from the Host."""

from ..facts.sources import MessageSent
from ..record import Effect, Record
from ..world import World, reacts_to


class Said(Effect, frozen=True):
    """For a program that waits for a message."""

    bot: str


@reacts_to(MessageSent)
def _tell_who_waits(world: World, record: Record, sent: MessageSent) -> None:
    world.do(Said(sent.bot))


def announce(world: World, bot: str, conversation: str, text: str, turn: int = 0) -> None:
    """The Host says something in a Conversation. It is no Source, and wakes no one."""
    world.emit(MessageSent(bot, conversation, "system", turn), text, turn)
