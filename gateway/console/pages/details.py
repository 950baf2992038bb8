"""The pages of one Assignment, one Turn and one Source."""

from ....core.assignments.rows import ASSIGNMENTS, reports_index
from ....core.assignments.views import show_assignment
from ....core.flows.rows import FLOW_PLACES
from ....core.flows.views import show_flow
from ....core.kernel import ids
from ....core.sources.tables import SOURCES, sources_index
from ....core.sources.views import show_source
from ....core.tickets.rows import BINDINGS
from ....core.tickets.vocabulary import TICKET
from ....core.transcripts.rows import transcript_index
from ....core.turns.rows import transcript_of
from ....core.turns.tables import TURNS
from ....inspector.why import Why, chain_of, why
from ..page_context import PageContext, Pages, Screen
from .merge_requests import merge_requests_of
from .timeline import harvest_of
from .transcript import live_of, steps_of, writing_in

PAGES = Pages()

SOURCES_OF_A_TURN = 100
BACKLOG = 300


@PAGES.at("/assignments/{id}")
def assignment(context: PageContext, id: str) -> Screen:
    reader, at = context.reader, context.query.get("at")
    row = reader.find(ASSIGNMENTS, id)
    transcript = transcript_of(row.bot, row.conversation, row.id)
    indexes = [transcript_index(transcript), reports_index(row.id)]
    prefix = ids.TURN if at and at.startswith(ids.TURN) else ids.SOURCE
    turn, place = reader.get(TURNS, row.last_turn), reader.get(FLOW_PLACES, row.id)
    binding = reader.get(BINDINGS, row.id)
    return Screen(
        "assignment.html",
        assignment=show_assignment(reader, row),
        steps=steps_of(context, indexes, ids.parse(prefix, at) if at else 0),
        writing=writing_in(context, transcript),
        ticket_id=ids.public(TICKET, binding.ticket) if binding else None,
        flow=show_flow(reader, place) if place else None,
        merges=merge_requests_of(reader, [row.id]),
        approval_id=ids.optional(ids.APPROVAL, turn.approval if turn else 0),
    )


def _why(context: PageContext, id: str) -> Why:
    return why(context.reader, id, context.site.home, context.site.actors.now())


@PAGES.at("/turns/{id}")
def turn(context: PageContext, id: str) -> Screen:
    harvest = harvest_of(context.reader, context.reader.find(TURNS, id), SOURCES_OF_A_TURN)
    return Screen("turn.html", harvest=harvest, why=_why(context, id))


@PAGES.at("/turns/{id}/draft")
def draft(context: PageContext, id: str) -> Screen:
    """The part of a page that changes while a model writes."""
    return Screen("draft.html", live=live_of(context, context.reader.find(TURNS, id)))


@PAGES.at("/sources/{id}")
def source(context: PageContext, id: str) -> Screen:
    reader = context.reader
    shown = show_source(reader, reader.find(SOURCES, id))
    # To say what a pending Source waits for takes reading all the others.
    is_slow = shown.state == "pending" and "standing" not in context.query and _has_backlog(context)
    causes = chain_of(reader, id) if is_slow else _why(context, id)
    is_forgotten = reader.record(ids.parse(ids.SOURCE, id)).erased
    return Screen("source.html", source=shown, why=causes, is_forgotten=is_forgotten)


def _has_backlog(context: PageContext) -> bool:
    pending = [sources_index(bot, "pending") for bot in context.site.home.profiles]
    return len(context.reader.scan_all(pending, limit=BACKLOG)) == BACKLOG
