"""The pages of the bots: their Inboxes, Assignments, transcripts and grants."""

from ....core.approvals.rows import GRANTS, grants_index
from ....core.approvals.views import show_grant
from ....core.assignments.rows import ASSIGNMENTS, assignments_index
from ....core.assignments.views import AssignmentView, show_assignment
from ....core.kernel import ids
from ....core.kernel.vocabulary import DM
from ....core.transcripts.rows import transcript_index
from ....core.turns.rows import transcript_of
from ..page_context import PageContext, Pages, Screen
from .inbox import inbox_of
from .transcript import steps_of, writing_in

PAGES = Pages()

BOTS_SHOWN = 48
ASSIGNMENTS_SHOWN = 30
GRANTS_SHOWN = 30


def _assignments(context: PageContext, found: list[int]) -> list[AssignmentView]:
    return [show_assignment(context.reader, context.reader.need(ASSIGNMENTS, id)) for id in found]


def under_way(context: PageContext, bot: str) -> list[AssignmentView]:
    live = [it.assignment for it in context.live_turns if it.bot == bot and it.assignment]
    return _assignments(context, live[:ASSIGNMENTS_SHOWN])


@PAGES.at("/bots")
def all_bots(context: PageContext) -> Screen:
    later = [it for it in context.bots if it.name > context.query.get("after", "")]
    shown = [(it, under_way(context, it.name)) for it in later[:BOTS_SHOWN]]
    return Screen("bots.html", shown=shown, has_more=len(later) > BOTS_SHOWN)


@PAGES.at("/bots/{bot}/inbox")
def inbox(context: PageContext, bot: str) -> Screen:
    return Screen("inbox.html", bot=context.bot(bot), inbox=inbox_of(context, bot))


@PAGES.at("/bots/{bot}/assignments")
def assignments(context: PageContext, bot: str) -> Screen:
    shown, window = context.bot(bot), context.window([assignments_index(bot)], ASSIGNMENTS_SHOWN)
    found = _assignments(context, window.ids)
    return Screen("assignments.html", bot=shown, assignments=found, older=window.older)


@PAGES.at("/bots/{bot}/transcript")
def orchestrator_transcript(context: PageContext, bot: str) -> Screen:
    name, at = context.query.get("conversation") or DM, context.query.get("at")
    transcript = transcript_of(context.bot(bot).name, name)
    steps = steps_of(context, [transcript_index(transcript)], ids.parse(ids.TURN, at) if at else 0)
    writing = writing_in(context, transcript)
    return Screen("transcript.html", bot=context.bot(bot), name=name, steps=steps, writing=writing)


@PAGES.at("/bots/{bot}/grants")
def grants(context: PageContext, bot: str) -> Screen:
    reader, shown = context.reader, context.bot(bot)
    window = context.window([grants_index("active", bot)], GRANTS_SHOWN)
    active = [show_grant(reader, reader.need(GRANTS, id)) for id in window.ids]
    return Screen("grants.html", bot=shown, grants=active, older=window.older)
