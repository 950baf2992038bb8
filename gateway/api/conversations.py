"""Routes for a bot's Conversations, and for forgetting."""

from typing import Annotated

from msgspec import Meta, Struct

from ...core.conversations.rows import conversation_names
from ...core.conversations.rules import ResetConversation
from ...core.erasure.forgetting import ForgetConversation, ForgetSource
from ...core.kernel.reader import PAGE, Disk
from ...core.kernel.vocabulary import DM, OWNER
from ...core.transcripts.rows import transcript_index
from ...core.transcripts.views import EntryView, show_entry
from ...core.turns.rows import transcript_of
from ..site import Site
from .routing import Body, Page, Query, get, page, post
from .sources import InConversation


class ByName(Query, frozen=True):
    after: str = ""
    limit: Annotated[int, Meta(ge=1, le=PAGE)] = 100


class ConversationView(Struct, frozen=True):
    name: str


@get("/v1/bots/{bot}/conversations")
def list_conversations(site: Site, reader: Disk, bot: str, query: ByName) -> Page[ConversationView]:
    """List the bot's Conversations, by name."""
    site.profile(bot)
    names = conversation_names(reader, bot, query.after, query.limit + 1)
    items = [ConversationView(name) for name in names[: query.limit]]
    return Page(items, items[-1].name if len(names) > query.limit else None)


@get("/v1/bots/{bot}/transcript")
def get_transcript(site: Site, reader: Disk, bot: str, query: InConversation) -> Page[EntryView]:
    """List the whole history of a Conversation's transcript."""
    site.profile(bot)
    index = transcript_index(transcript_of(bot, query.conversation))
    return page(reader, [index], query, lambda seq: show_entry(reader, seq))


class Named(Body, frozen=True):
    conversation: str = DM


@post("/v1/bots/{bot}/conversations/reset")
def reset_conversation(bot: str, body: Named) -> ResetConversation:
    """Start a Conversation's transcript afresh. Its history stays readable."""
    return ResetConversation(bot, body.conversation, OWNER)


class NamedInFull(Body, frozen=True):
    conversation: str


@post("/v1/bots/{bot}/conversations/forget")
def forget_conversation(bot: str, body: NamedInFull) -> ForgetConversation:
    """Erase the text of a Conversation and of its Assignments."""
    return ForgetConversation(bot, body.conversation, OWNER)


@post("/v1/sources/{id}/forget")
def forget_source(id: str) -> ForgetSource:
    """Erase a Source's text, and the copies of it."""
    return ForgetSource(id, OWNER)
