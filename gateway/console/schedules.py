"""The page of a bot's schedules."""

from ...core.reach.schedule_facts import SCHEDULES, schedules_index, show_schedule
from .visit import Screen, Visit, page

SHOWN = 30


@page("/bots/{bot}/schedules")
def schedules(visit: Visit, bot: str) -> Screen:
    view, shown = visit.view, visit.bot(bot)
    window = visit.window([schedules_index("active", bot)], SHOWN)
    active = [show_schedule(view, view.need(SCHEDULES, id)) for id in window.ids]
    return Screen("schedules.html", bot=shown, schedules=active, older=window.older)
