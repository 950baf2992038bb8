"""Messages from a bot or from the Host, and starting a Conversation afresh."""

from msgspec import Struct

from ..errors import Refusal
from ..kernel.operation import Operation
from ..kernel.record import Effect, Record
from ..kernel.vocabulary import DM
from ..kernel.world import World
from ..transcripts.facts import TranscriptReset
from ..transcripts.rows import transcript_index
from ..turns.rows import transcript_of
from .facts import MessageSent


class BotSpoke(Effect, frozen=True):
    """Wakes any program that waits for a message from this bot."""

    bot: str


def notify_waiters(world: World, record: Record, sent: MessageSent) -> None:
    world.do(BotSpoke(sent.bot))


def announce(world: World, bot: str, conversation: str, text: str, turn: int = 0) -> None:
    """The Host says something in a Conversation. It is no Source, and wakes no one."""
    world.emit(MessageSent(bot, conversation, "system", turn), text, turn)


class Reset(Struct, frozen=True):
    bot: str
    conversation: str


class ResetConversation(Operation, frozen=True):
    """Start a Conversation's transcript afresh. Its history stays readable."""

    bot: str
    conversation: str = DM

    def carry_out(self, world: World) -> Reset:
        world.profile(self.bot)
        transcript = transcript_of(self.bot, self.conversation)
        if not world.scan(transcript_index(transcript), limit=1):
            raise Refusal("not_found", f"{self.bot} has had no Turn in {self.conversation!r}")
        for turn in world.agenda.by_bot[self.bot].turns.values():
            if turn.conversation == self.conversation:
                message = f"Turn {turn.number} is {turn.state} there; wait for it or stop it"
                raise Refusal("conflict", message)
        world.emit(TranscriptReset(transcript, self.by.name))
        return Reset(self.bot, self.conversation)
