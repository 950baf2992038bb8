"""Routes for messages, events and the Inbox."""

from typing import Annotated, get_args

from msgspec import Meta

from ...core.conversations.rows import messages_index
from ...core.conversations.views import MessageView, show_message
from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import DM, SourceState
from ...core.sources.facts import FileStored
from ...core.sources.files import MAX_FILES, File, Label, read_file, read_label
from ...core.sources.known_bots import check_known
from ...core.sources.rules import MAX_NAME_BYTES, Admit, DismissPending, RepairInbox, RepairSource
from ...core.sources.tables import SOURCES, sources_index
from ...core.sources.views import SourceView, show_source
from ..site import Site
from .routing import Body, Page, Paging, Routes, page

ROUTES = Routes()


class NewMessage(Body, frozen=True):
    text: str
    files: Annotated[tuple[File, ...], Meta(max_length=MAX_FILES)] = ()


@ROUTES.post("/v1/bots/{bot}/messages", form=True)
def send_message(by: Caller, bot: str, body: NewMessage) -> Admit:
    """Send the bot a message in your own Conversation, which for the Host's token is `dm`."""
    return Admit.message(bot, body.text, body.files, by=by)


class NewEvent(Body, frozen=True):
    topic: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_BYTES)]
    text: str


@ROUTES.post("/v1/bots/{bot}/events")
def send_event(site: Site, by: Caller, bot: str, body: NewEvent) -> Admit:
    """Tell the bot of an outside event."""
    site.profile(bot)
    return Admit.event(bot, body.topic, body.text, by=by)


class InConversation(Paging, frozen=True):
    conversation: str = DM


@ROUTES.get("/v1/bots/{bot}/messages")
def list_messages(site: Site, reader: Disk, bot: str, query: InConversation) -> Page[MessageView]:
    """List a Conversation's messages."""
    check_known(reader, site.home, bot)
    index = messages_index(bot, query.conversation)
    return page(reader, [index], query, lambda seq: show_message(reader.record(seq)))


class InState(Paging, frozen=True):
    state: SourceState | None = None


@ROUTES.get("/v1/bots/{bot}/inbox")
def list_sources(site: Site, reader: Disk, bot: str, query: InState) -> Page[SourceView]:
    """List the bot's Sources."""
    check_known(reader, site.home, bot)
    states = [query.state] if query.state else get_args(SourceState)
    indexes = [sources_index(bot, state) for state in states]
    return page(reader, indexes, query, lambda id: show_source(reader, reader.need(SOURCES, id)))


@ROUTES.get("/v1/sources/{id}")
def get_source(reader: Disk, id: str) -> SourceView:
    """Show a Source."""
    return show_source(reader, reader.find(SOURCES, id))


@ROUTES.get("/v1/files/{id}")
def get_file(reader: Disk, id: str) -> File:
    """Get a file that came with a Source or a message."""
    return read_file(reader, _file_seq(reader, id))


@ROUTES.get("/v1/files/{id}/label")
def get_file_label(reader: Disk, id: str) -> Label:
    """Get a file's name, media type and size."""
    return read_label(reader, _file_seq(reader, id))


def _file_seq(reader: Disk, id: str) -> int:
    seq = ids.parse(ids.FILE, id)
    if not 0 < seq <= reader.last_seq() or not isinstance(reader.record(seq).fact, FileStored):
        raise Refusal("not_found", f"there is no file {id}")
    return seq


ROUTES.operation(
    "/v1/sources/{id}/retry",
    RepairSource,
    form=True,
    name="retry_source",
    summary="Make a Source that needs repair ready again.",
    fixed={"repair": "retry"},
)
ROUTES.operation(
    "/v1/sources/{id}/dismiss",
    RepairSource,
    form=True,
    name="dismiss_source",
    summary="Set aside a Source that needs repair, or is pending.",
    fixed={"repair": "dismiss"},
)
ROUTES.operation(
    "/v1/bots/{bot}/inbox/retry",
    RepairInbox,
    form=True,
    name="retry_inbox",
    summary="Retry each of the bot's Sources that needs repair.",
    fixed={"repair": "retry"},
)
ROUTES.operation(
    "/v1/bots/{bot}/inbox/dismiss",
    RepairInbox,
    form=True,
    name="dismiss_inbox",
    summary="Dismiss each of the bot's Sources that needs repair.",
    fixed={"repair": "dismiss"},
)
ROUTES.operation("/v1/bots/{bot}/inbox/dismiss-pending", DismissPending, form=True)
