"""Routes for a bot's notes. They are files in the home, and no part of the journal."""

import logging
from pathlib import Path

from ...core.channels.settings import place_of
from ...core.conversations.rows import has_begun
from ...core.conversations.views import NoteView
from ...core.errors import Refusal
from ...core.kernel.caller import Caller
from ...core.kernel.reader import Disk
from ...core.kernel.vocabulary import DM, PERSON_PREFIX
from ...core.people.rows import person_named
from ...core.sources.known_bots import check_known
from ...tools.memory import notes
from ...tools.memory.tools import folder, shared_folder
from ...tools.sharing import change_notes
from ..site import Site
from .routing import Body, Page, Query, Routes

log = logging.getLogger(__name__)
ROUTES = Routes()


class OfConversation(Query, frozen=True):
    conversation: str = DM


class NoteEdit(Body, frozen=True):
    name: str
    text: str
    # The version that was read. It is empty for a new note.
    expected_version: str = ""
    conversation: str = DM
    shared: bool = False


def note_paths(site: Site, bot: str, conversation: str) -> list[tuple[Path, str | None]]:
    """The file of each note that the Conversation reads, with its name or, if shared, None."""
    own, shared = folder(site.home, bot, conversation), shared_folder(site.home, bot)
    places = (own, conversation), (shared, None)
    return [(path, whose) for place, whose in places for path in notes.paths(place)]


def show_note(bot: str, path: Path, conversation: str | None) -> NoteView:
    text = notes.shown(path) if path.exists() else ""
    return NoteView(
        bot=bot,
        conversation=conversation,
        name=notes.name_of(path),
        shared=conversation is None,
        text=text,
        version=notes.version_of(text),
    )


def _check_conversation(site: Site, reader: Disk, bot: str, name: str) -> None:
    """Refuse a mistyped name, since no one would ever read the notes under it."""
    if name == DM or has_begun(reader, bot, name) or folder(site.home, bot, name).exists():
        return
    # Notes may be laid ready for a person, or for a chat that the profile lists.
    person = person_named(reader, name.removeprefix(PERSON_PREFIX))
    if person and name == PERSON_PREFIX + person.name:
        return
    key, chat, thread = place_of(name)
    channel = site.home.profiles[bot].channels.get(key) if bot in site.home.profiles else None
    if not (channel and not thread and chat in (*channel.people, *channel.groups)):
        advice = f"`wakeful conversation list {bot}` shows those that it has"
        raise Refusal("not_found", f"{bot} has no Conversation {name[:80]!r}; {advice}")


@ROUTES.get("/v1/bots/{bot}/notes", in_thread=True)
def list_notes(
    site: Site, reader: Disk, by: Caller, bot: str, query: OfConversation
) -> Page[NoteView]:
    """List the notes that a Conversation reads: its own, then the shared ones."""
    check_known(reader, site.home, bot)
    if query.conversation != by.own_conversation:
        _check_conversation(site, reader, bot, query.conversation)
    return Page([show_note(bot, *it) for it in note_paths(site, bot, query.conversation)], None)


@ROUTES.post("/v1/bots/{bot}/notes", form=True)
async def write_note(site: Site, by: Caller, bot: str, body: NoteEdit) -> NoteView:
    """Replace a note's text, or make a note. An empty text deletes it."""
    check_known(site.disk, site.home, bot)
    if not body.shared:
        _check_conversation(site, site.disk, bot, body.conversation)
    home = site.home
    place = shared_folder(home, bot) if body.shared else folder(home, bot, body.conversation)

    def write() -> NoteView:
        path = notes.rewrite(place, body.name, body.text, body.expected_version)
        log.info("%s wrote the note %r", by.name, str(path.relative_to(home.path)))
        return show_note(bot, path, None if body.shared else body.conversation)

    return await change_notes(site.cluster.sharing if site.cluster else None, place, write)
