"""Messages and notes as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.ids import public_list
from ..kernel.reader import FORGOTTEN
from ..kernel.record import Record
from ..kernel.times import moment
from ..kernel.vocabulary import Author
from ..sources.facts import SourceAdmitted
from .facts import MessageSent


class MessageView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    author: Author
    sender: str
    text: str
    file_ids: list[str]
    at: datetime
    turn_id: str | None = None
    approval_id: str | None = None
    # The Host's words may name servers and paths, so others than an owner get a stand-in.
    for_owners: bool = False


class NoteView(Struct, frozen=True):
    bot: str
    # None for a shared note, which all of the bot's Conversations read.
    conversation: str | None
    name: str
    shared: bool
    text: str
    version: str


def show_message(record: Record) -> MessageView:
    """Shows a record that a Conversation's index of messages lists."""
    fact, text = record.fact, FORGOTTEN if record.erased else record.text
    assert isinstance(fact, SourceAdmitted | MessageSent)
    file_ids, at = public_list(ids.FILE, fact.files), moment(record.at)
    if isinstance(fact, SourceAdmitted):
        origin, conversation = fact.origin, fact.verdict.route or fact.origin.conversation
        id = ids.public(ids.SOURCE, record.seq)
        return MessageView(
            id=id,
            bot=origin.bot,
            conversation=conversation,
            author=origin.author,
            sender=origin.sender,
            text=text,
            file_ids=file_ids,
            at=at,
        )
    return MessageView(
        id=ids.public(ids.MESSAGE, record.seq),
        bot=fact.bot,
        conversation=fact.conversation,
        author=fact.author,
        sender=fact.bot if fact.author == "bot" else "host",
        text=text,
        file_ids=file_ids,
        at=at,
        turn_id=ids.optional(ids.TURN, fact.turn),
        approval_id=ids.optional(ids.APPROVAL, fact.approval),
        for_owners=fact.author == "system" and not fact.is_news,
    )
