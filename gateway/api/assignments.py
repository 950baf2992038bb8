"""Routes for Assignments."""

from ...core.assignments.rows import ASSIGNMENTS, assignments_index
from ...core.assignments.views import AssignmentView, show_assignment
from ...core.kernel.reader import Disk
from ...core.sources.known_bots import check_known
from ...core.transcripts.rows import transcript_index
from ...core.transcripts.views import EntryView, show_entry
from ...core.turns.rows import transcript_of
from ...core.turns.stopping import ResumeAssignment, StopAssignment
from ..site import Site
from .routing import Page, Paging, Routes, page

ROUTES = Routes()


@ROUTES.get("/v1/bots/{bot}/assignments")
def list_assignments(site: Site, reader: Disk, bot: str, query: Paging) -> Page[AssignmentView]:
    """List the bot's Assignments."""
    check_known(reader, site.home, bot)
    index = assignments_index(bot)
    return page(
        reader, [index], query, lambda id: show_assignment(reader, reader.need(ASSIGNMENTS, id))
    )


@ROUTES.get("/v1/assignments/{id}")
def get_assignment(reader: Disk, id: str) -> AssignmentView:
    """Show an Assignment."""
    return show_assignment(reader, reader.find(ASSIGNMENTS, id))


@ROUTES.get("/v1/assignments/{id}/transcript")
def get_assignment_transcript(reader: Disk, id: str, query: Paging) -> Page[EntryView]:
    """List an Assignment's model messages, tool calls and results."""
    found = reader.find(ASSIGNMENTS, id)
    index = transcript_index(transcript_of(found.bot, found.conversation, found.id))
    return page(reader, [index], query, lambda seq: show_entry(reader, seq))


ROUTES.operation("/v1/assignments/{id}/stop", StopAssignment, form=True)
ROUTES.operation("/v1/assignments/{id}/resume", ResumeAssignment, form=True, body_name="Request")
