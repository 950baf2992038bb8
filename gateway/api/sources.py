"""Routes for messages, events and the Inbox."""

from typing import Annotated, get_args

from msgspec import Meta

from ...core.conversations.rows import messages_index
from ...core.conversations.views import MessageView, show_message
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import DM, OWNER, SourceState
from ...core.sources.facts import FileStored
from ...core.sources.files import MAX_FILES, File, read_file
from ...core.sources.rows import Origin
from ...core.sources.rules import MAX_NAME_BYTES, Admit, RepairInbox, RepairSource
from ...core.sources.tables import SOURCES, sources_index
from ...core.sources.views import SourceView, show_source
from ..site import Site
from .routing import Body, Page, Paging, get, page, post


class NewMessage(Body, frozen=True):
    text: str
    files: Annotated[tuple[File, ...], Meta(max_length=MAX_FILES)] = ()


@post("/v1/bots/{bot}/messages")
def send_message(bot: str, body: NewMessage) -> Admit:
    """Send the bot a message in `dm`."""
    return Admit(Origin(bot, DM, "message", "human", OWNER), body.text, body.files)


class NewEvent(Body, frozen=True):
    topic: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_BYTES)]
    text: str


@post("/v1/bots/{bot}/events")
def send_event(site: Site, bot: str, body: NewEvent) -> Admit:
    """Tell the bot of an outside event."""
    site.profile(bot)
    return Admit(Origin(bot, DM, "event", "external", OWNER, body.topic), body.text)


class InConversation(Paging, frozen=True):
    conversation: str = DM


@get("/v1/bots/{bot}/messages")
def list_messages(site: Site, reader: Disk, bot: str, query: InConversation) -> Page[MessageView]:
    """List a Conversation's messages."""
    site.profile(bot)
    index = messages_index(bot, query.conversation)
    return page(reader, [index], query, lambda seq: show_message(reader.record(seq)))


class InState(Paging, frozen=True):
    state: SourceState | None = None


@get("/v1/bots/{bot}/inbox")
def list_sources(site: Site, reader: Disk, bot: str, query: InState) -> Page[SourceView]:
    """List the bot's Sources."""
    site.profile(bot)
    states = [query.state] if query.state else get_args(SourceState)
    indexes = [sources_index(bot, state) for state in states]
    return page(reader, indexes, query, lambda id: show_source(reader, reader.need(SOURCES, id)))


@get("/v1/sources/{id}")
def get_source(reader: Disk, id: str) -> SourceView:
    """Show a Source."""
    return show_source(reader, reader.find(SOURCES, id))


@get("/v1/files/{id}")
def get_file(reader: Disk, id: str) -> File:
    """Get a file that came with a Source or a message."""
    seq = ids.parse(ids.FILE, id)
    if not 0 < seq <= reader.last_seq() or not isinstance(reader.record(seq).fact, FileStored):
        raise Refusal("not_found", f"there is no file {id}")
    return read_file(reader, seq)


@post("/v1/sources/{id}/retry")
def retry_source(id: str) -> RepairSource:
    """Make a Source that needs repair ready again."""
    return RepairSource(id, "retry", OWNER)


@post("/v1/sources/{id}/dismiss")
def dismiss_source(id: str) -> RepairSource:
    """Set aside a Source that needs repair."""
    return RepairSource(id, "dismiss", OWNER)


@post("/v1/bots/{bot}/inbox/retry")
def retry_inbox(bot: str) -> RepairInbox:
    """Retry each of the bot's Sources that needs repair."""
    return RepairInbox(bot, "retry", OWNER)


@post("/v1/bots/{bot}/inbox/dismiss")
def dismiss_inbox(bot: str) -> RepairInbox:
    """Dismiss each of the bot's Sources that needs repair."""
    return RepairInbox(bot, "dismiss", OWNER)
