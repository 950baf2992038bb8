"""The page of a bot's notes."""

from ....core.settings.setup import digest_of
from ...api.notes import note_paths, show_note
from ..page_context import PageContext, Pages, Screen
from .conversation import names_of

PAGES = Pages()

SHOWN = 20


@PAGES.at("/bots/{bot}/notes")
def notes(context: PageContext, bot: str) -> Screen:
    shown, name = (
        context.bot(bot),
        context.query.get("conversation") or context.rights.caller.own_conversation,
    )
    paths, start = note_paths(context.site, bot, name), context.cursor("skip")
    return Screen(
        "notes.html",
        bot=shown,
        name=name,
        names=names_of(context, bot, name),
        # A note's name may hold anything, so its place on the page is named by a digest.
        notes={
            f"note-{digest_of(bytes(path))[:12]}": show_note(bot, path, whose)
            for path, whose in paths[start : start + SHOWN]
        },
        later=start + SHOWN if len(paths) > start + SHOWN else 0,
    )
