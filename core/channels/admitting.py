"""Admitting what a chat brings, with all that must be in the same commit."""

from ..conversations.facts import MessageSent
from ..kernel.idempotency import KEYS, KeyUsed
from ..kernel.reader import Reader
from ..kernel.world import World
from ..settings.setup import digest_of
from ..sources.rules import Admit
from ..sources.views import SourceView


def was_taken(reader: Reader, key: str) -> bool:
    """Whether the message with this idempotency key is on disk, alone or as part of an album."""
    return reader.get(KEYS, digest_of(key.encode())) is not None


class AdmitFromChat(Admit, frozen=True):
    """A Source from a chat, which the service may have delivered as several messages."""

    # The idempotency keys of the messages after the first, so that none of them comes twice.
    other_keys: tuple[str, ...] = ()
    # What the sender must be told, such as that a voice note was not understood.
    notice: str = ""

    def carry_out(self, world: World) -> SourceView:
        source, origin = super().carry_out(world), self.origin
        for key in self.other_keys:
            if not was_taken(world, key):
                world.emit(KeyUsed(digest_of(key.encode()), "", False))
        if self.notice:
            told = MessageSent(origin.bot, origin.conversation, "system", answers_sender=True)
            world.emit(told, self.notice)
        return source
