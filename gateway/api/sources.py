"""Routes for messages, events and the Inbox."""

from typing import Annotated, get_args

from msgspec import Meta

from ...core import ids
from ...core.errors import Refusal
from ...core.facts.sources import FileStored
from ...core.files import MAX_FILES, File, read_file
from ...core.rows import Origin
from ...core.rules.sources import MAX_NAME_BYTES, Admit, RepairInbox, RepairSource
from ...core.tables import SOURCES, messages_index, sources_index
from ...core.view import Disk
from ...core.views import MessageView, SourceView, show_message, show_source
from ...core.words import DM, OWNER, SourceState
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
def list_messages(site: Site, view: Disk, bot: str, query: InConversation) -> Page[MessageView]:
    """List a Conversation's messages."""
    site.profile(bot)
    index = messages_index(bot, query.conversation)
    return page(view, [index], query, lambda seq: show_message(view.record(seq)))


class InState(Paging, frozen=True):
    state: SourceState | None = None


@get("/v1/bots/{bot}/inbox")
def list_sources(site: Site, view: Disk, bot: str, query: InState) -> Page[SourceView]:
    """List the bot's Sources."""
    site.profile(bot)
    states = [query.state] if query.state else get_args(SourceState)
    indexes = [sources_index(bot, state) for state in states]
    return page(view, indexes, query, lambda id: show_source(view, view.need(SOURCES, id)))


@get("/v1/sources/{id}")
def get_source(view: Disk, id: str) -> SourceView:
    """Show a Source."""
    return show_source(view, view.find(SOURCES, id))


@get("/v1/files/{id}")
def get_file(view: Disk, id: str) -> File:
    """Get a file that came with a Source or a message."""
    seq = ids.parse(ids.FILE, id)
    if not 0 < seq <= view.last_seq() or not isinstance(view.record(seq).fact, FileStored):
        raise Refusal("not_found", f"there is no file {id}")
    return read_file(view, seq)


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
