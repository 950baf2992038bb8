"""The index of a Conversation's messages, and the Lines between bots."""

from ..kernel.reader import PAGE, Disk, Reader
from ..kernel.row import Row
from ..kernel.table import Table
from ..transcripts.rows import transcript_index
from ..turns.rows import transcript_of
from .settings import BOT_PREFIX


def messages_index(bot: str, conversation: str) -> str:
    """Sources of the kind `message`, and the messages that the bot and the Host sent."""
    return f"message/{bot}/{conversation}"


def conversation_names(disk: Disk, bot: str, after: str = "", limit: int = PAGE) -> list[str]:
    """The Conversations that have had a message or a Turn, sorted."""
    prefixes = messages_index(bot, ""), transcript_index(transcript_of(bot, ""))
    return sorted({name for it in prefixes for name in disk.index_names(it, after, limit)})[:limit]


def has_begun(reader: Reader, bot: str, conversation: str) -> bool:
    """Whether it has had a message or a Turn."""
    indexes = messages_index(bot, conversation), transcript_index(transcript_of(bot, conversation))
    return any(reader.scan(it, limit=1) for it in indexes)


class Line(Row, frozen=True):
    """A Conversation that one bot opened with another. The id is the asked bot's transcript."""

    id: str
    asker: str
    asked_in: str


LINES = Table("line", Line)


def line_of(reader: Reader, bot: str, conversation: str) -> Line | None:
    is_with_a_bot = conversation.startswith(BOT_PREFIX)
    return reader.get(LINES, transcript_of(bot, conversation)) if is_with_a_bot else None
