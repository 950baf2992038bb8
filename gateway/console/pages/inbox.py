"""A bot's Inbox as a page shows it: a bounded number of Sources, grouped by Assignment."""

from msgspec import Struct

from ....core.assignments.rows import ASSIGNMENTS, assignments_index, reports_index
from ....core.assignments.views import AssignmentView, show_assignment
from ....core.kernel.vocabulary import SourceState
from ....core.sources.rows import Source
from ....core.sources.tables import SOURCES, sources_index
from ....core.sources.views import SourceView, show_source
from ..page_context import PageContext

OPEN: tuple[SourceState, ...] = ("pending", "observed", "needs_repair")
SETTLED: tuple[SourceState, ...] = ("handled", "dismissed")
SHOWN = 25
COUNTED = 1000
RECENT_ASSIGNMENTS = 8


class Group(Struct):
    """`assignment` is None for the Sources that no Assignment made."""

    assignment: AssignmentView | None
    open: list[SourceView] = []
    settled: list[SourceView] = []


class InboxPage(Struct, frozen=True):
    groups: list[Group]
    older_open: int
    older_settled: int
    # Counted up to a bound.
    settled_count: int
    has_more_settled: bool


def inbox_of(context: PageContext, bot: str) -> InboxPage:
    reader = context.reader
    waiting = context.window([sources_index(bot, it) for it in OPEN], SHOWN, "pending")
    indexes = [sources_index(bot, it) for it in SETTLED]
    settled = context.window(indexes, SHOWN, "handled")
    is_paged = settled.older or context.cursor("handled")
    count = len(reader.scan_all(indexes, limit=COUNTED + 1) if is_paged else settled.ids)
    sources = {id: reader.need(SOURCES, id) for id in waiting.ids + settled.ids}
    if waiting.older and not context.cursor("pending"):
        sources |= {it.id: it for it in _open_reports(context, bot)}
    groups: dict[int, Group] = {}
    for _, source in sorted(sources.items()):
        id = source.origin.assignment
        if id not in groups:
            groups[id] = Group(
                show_assignment(reader, reader.need(ASSIGNMENTS, id)) if id else None
            )
        part = groups[id].open if source.state in OPEN else groups[id].settled
        part.append(show_source(reader, source))
    order = sorted(groups, key=lambda id: (not groups[id].open, -id))
    return InboxPage(
        [groups[id] for id in order],
        waiting.older,
        settled.older,
        min(count, COUNTED),
        count > COUNTED,
    )


def _open_reports(context: PageContext, bot: str) -> list[Source]:
    """Find recent work's open Reports, which a flood of events must not push off the first page."""
    reader = context.reader
    recent = reader.scan(assignments_index(bot), limit=RECENT_ASSIGNMENTS, newest_first=True)
    live = [it.assignment for it in context.live_turns if it.bot == bot and it.assignment]
    indexes = [reports_index(id) for id in {*recent, *live}]
    newest = reader.scan_all(indexes, limit=SHOWN, newest_first=True)
    return [it for id in newest if (it := reader.need(SOURCES, id)).state in OPEN]
