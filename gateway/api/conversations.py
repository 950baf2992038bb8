"""Routes for a bot's Conversations, and for forgetting."""

from typing import Annotated

from msgspec import Meta, Struct

from ...core.conversations.rows import conversation_names
from ...core.conversations.rules import ResetConversation
from ...core.erasure.forgetting import ForgetConversation, ForgetSource
from ...core.kernel.reader import PAGE, Disk
from ...core.sources.known_bots import check_known
from ...core.transcripts.rows import transcript_index
from ...core.transcripts.views import EntryView, show_entry
from ...core.turns.rows import transcript_of
from ..site import Site
from .routing import Page, Query, Routes, page
from .sources import InConversation

ROUTES = Routes()


class ByName(Query, frozen=True):
    after: str = ""
    limit: Annotated[int, Meta(ge=1, le=PAGE)] = 100


class ConversationView(Struct, frozen=True):
    name: str


@ROUTES.get("/v1/bots/{bot}/conversations")
def list_conversations(site: Site, reader: Disk, bot: str, query: ByName) -> Page[ConversationView]:
    """List the bot's Conversations, by name."""
    check_known(reader, site.home, bot)
    names = conversation_names(reader, bot, query.after, query.limit + 1)
    items = [ConversationView(name) for name in names[: query.limit]]
    return Page(items, items[-1].name if len(names) > query.limit else None)


@ROUTES.get("/v1/bots/{bot}/transcript")
def get_transcript(site: Site, reader: Disk, bot: str, query: InConversation) -> Page[EntryView]:
    """List the whole history of a Conversation's transcript."""
    check_known(reader, site.home, bot)
    index = transcript_index(transcript_of(bot, query.conversation))
    return page(reader, [index], query, lambda seq: show_entry(reader, seq))


ROUTES.operation(
    "/v1/bots/{bot}/conversations/reset", ResetConversation, form=True, body_name="Named"
)
ROUTES.operation(
    "/v1/bots/{bot}/conversations/forget", ForgetConversation, form=True, body_name="NamedInFull"
)
ROUTES.operation("/v1/sources/{id}/forget", ForgetSource, form=True)
