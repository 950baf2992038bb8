"""The page of a bot's schedules."""

from ....core.schedules.rows import SCHEDULES, schedules_index
from ....core.schedules.views import show_schedule
from ..page_context import PageContext, Pages, Screen

PAGES = Pages()

SHOWN = 30


@PAGES.at("/bots/{bot}/schedules")
def schedules(context: PageContext, bot: str) -> Screen:
    reader, shown = context.reader, context.bot(bot)
    window = context.window([schedules_index("active", bot)], SHOWN)
    active = [show_schedule(reader, reader.need(SCHEDULES, id)) for id in window.ids]
    return Screen("schedules.html", bot=shown, schedules=active, older=window.older)
