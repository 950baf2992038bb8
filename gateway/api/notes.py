"""Routes for a bot's notes. They are files in the home, and no part of the journal."""

import logging
from pathlib import Path

from msgspec import Struct

from ...core.kernel.caller import Caller
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import DM
from ...core.sources.known_bots import check_known
from ...tools.memory import notes
from ...tools.memory.tools import folder, shared_folder
from ...tools.sharing import change_notes
from ..site import Site
from .routing import Body, Page, Query, Routes

log = logging.getLogger(__name__)
ROUTES = Routes()


class NoteView(Struct, frozen=True):
    name: str
    # Whether all of the bot's Conversations read it.
    shared: bool
    text: str
    version: str


class OfConversation(Query, frozen=True):
    conversation: str = DM


class NoteEdit(Body, frozen=True):
    name: str
    text: str
    # The version that was read. It is empty for a new note.
    expected_version: str = ""
    conversation: str = DM
    shared: bool = False


def note_paths(site: Site, bot: str, conversation: str) -> list[tuple[Path, bool]]:
    """The file of each note that the Conversation reads, and whether it is shared."""
    places = (folder(site.home, bot, conversation), False), (shared_folder(site.home, bot), True)
    return [(path, shared) for place, shared in places for path in notes.paths(place)]


def show_note(path: Path, shared: bool) -> NoteView:
    text = notes.shown(path) if path.exists() else ""
    return NoteView(notes.name_of(path), shared, text, notes.version_of(text))


@ROUTES.get("/v1/bots/{bot}/notes", in_thread=True)
def list_notes(site: Site, reader: Disk, bot: str, query: OfConversation) -> Page[NoteView]:
    """List the notes that a Conversation reads: its own, then the shared ones."""
    check_known(reader, site.home, bot)
    return Page([show_note(*it) for it in note_paths(site, bot, query.conversation)], None)


@ROUTES.post("/v1/bots/{bot}/notes", form=True)
async def write_note(site: Site, by: Caller, bot: str, body: NoteEdit) -> NoteView:
    """Replace a note's text, or make a note. An empty text deletes it."""
    check_known(site.disk, site.home, bot)
    home = site.home
    place = shared_folder(home, bot) if body.shared else folder(home, bot, body.conversation)

    def write() -> NoteView:
        path = notes.rewrite(place, body.name, body.text, body.expected_version)
        log.info("%s wrote the note %r", by.name, str(path.relative_to(home.path)))
        return show_note(path, body.shared)

    return await change_notes(site.cluster.sharing if site.cluster else None, place, write)
