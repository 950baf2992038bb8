"""A bot's Inbox as a page shows it: a bounded number of Sources, grouped by Assignment."""

from msgspec import Struct

from ...core.rows import Source
from ...core.tables import ASSIGNMENTS, SOURCES, assignments_index, reports_index, sources_index
from ...core.views import AssignmentView, SourceView, show_assignment, show_source
from ...core.words import SourceState
from .visit import Visit

OPEN: tuple[SourceState, ...] = ("pending", "observed", "needs_repair")
SETTLED: tuple[SourceState, ...] = ("handled", "dismissed")
SHOWN = 25
RECENT_ASSIGNMENTS = 8


class Group(Struct):
    """`assignment` is None for the Sources that no Assignment made."""

    assignment: AssignmentView | None
    open: list[SourceView] = []
    settled: list[SourceView] = []


class Inbox(Struct, frozen=True):
    groups: list[Group]
    older_open: int
    older_settled: int


def inbox_of(visit: Visit, bot: str) -> Inbox:
    view = visit.view
    waiting = visit.window([sources_index(bot, it) for it in OPEN], SHOWN, "pending")
    settled = visit.window([sources_index(bot, it) for it in SETTLED], SHOWN, "handled")
    sources = {id: view.need(SOURCES, id) for id in waiting.ids + settled.ids}
    if waiting.older and not visit.cursor("pending"):
        sources |= {it.id: it for it in _open_reports(visit, bot)}
    groups: dict[int, Group] = {}
    for _, source in sorted(sources.items()):
        id = source.origin.assignment
        if id not in groups:
            groups[id] = Group(show_assignment(view, view.need(ASSIGNMENTS, id)) if id else None)
        part = groups[id].open if source.state in OPEN else groups[id].settled
        part.append(show_source(view, source))
    order = sorted(groups, key=lambda id: (not groups[id].open, -id))
    return Inbox([groups[id] for id in order], waiting.older, settled.older)


def _open_reports(visit: Visit, bot: str) -> list[Source]:
    """Those of recent work, which a flood of events must not push off the first page."""
    view = visit.view
    recent = view.scan(assignments_index(bot), limit=RECENT_ASSIGNMENTS, newest_first=True)
    live = [it.assignment for it in visit.live_turns if it.bot == bot and it.assignment]
    indexes = [reports_index(id) for id in {*recent, *live}]
    newest = view.scan_all(indexes, limit=SHOWN, newest_first=True)
    return [it for id in newest if (it := view.need(SOURCES, id)).state in OPEN]
