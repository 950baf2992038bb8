"""The page of a bot's watches."""

from ....core.watches.rows import WATCHES, watches_index
from ....core.watches.views import show_watch
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

SHOWN = 30


@PAGES.at("/bots/{bot}/watches")
def watches(context: PageContext, bot: str) -> Screen:
    reader, shown = context.reader, context.bot(bot)
    window = context.window([watches_index("active", bot)], SHOWN)
    active = [show_watch(reader, reader.need(WATCHES, id)) for id in window.ids]
    return Screen("watches.html", bot=shown, watches=active, older=window.older)
