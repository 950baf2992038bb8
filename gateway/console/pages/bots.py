"""The pages of the bots: their Conversations, Inboxes and Assignments."""

from ....core.approvals.rows import GRANTS, grants_index
from ....core.approvals.views import show_grant
from ....core.assignments.rows import ASSIGNMENTS, assignments_index
from ....core.assignments.views import AssignmentView, show_assignment
from ....core.conversations.rows import conversation_names, messages_index
from ....core.conversations.views import show_message
from ....core.kernel import ids
from ....core.kernel.reader import Disk
from ....core.kernel.vocabulary import DM
from ....core.tickets.rows import TICKETS
from ....core.tickets.views import title_and_body
from ....core.tickets.vocabulary import ticket_in
from ....core.transcripts.rows import transcript_index
from ....core.turns.rows import transcript_of
from ..page_context import PageContext, Pages, Screen
from .inbox import inbox_of
from .transcript import steps_of, writing_in

PAGES = Pages()

BOTS_SHOWN = 48
MESSAGES_SHOWN = 30
CONVERSATIONS_SHOWN = 30
ASSIGNMENTS_SHOWN = 30
GRANTS_SHOWN = 30


def _assignments(context: PageContext, found: list[int]) -> list[AssignmentView]:
    return [show_assignment(context.reader, context.reader.need(ASSIGNMENTS, id)) for id in found]


def _under_way(context: PageContext, bot: str) -> list[AssignmentView]:
    live = [it.assignment for it in context.live_turns if it.bot == bot and it.assignment]
    return _assignments(context, live[:ASSIGNMENTS_SHOWN])


def _label(reader: Disk, conversation: str) -> str:
    ticket = reader.get(TICKETS, ticket_in(conversation))
    return title_and_body(reader, ticket)[0] if ticket else conversation


@PAGES.at("/bots")
def all_bots(context: PageContext) -> Screen:
    later = [it for it in context.bots if it.name > context.query.get("after", "")]
    shown = [(it, _under_way(context, it.name)) for it in later[:BOTS_SHOWN]]
    return Screen("bots.html", shown=shown, has_more=len(later) > BOTS_SHOWN)


@PAGES.at("/bots/{bot}")
def conversation(context: PageContext, bot: str) -> Screen:
    reader, name = context.reader, context.query.get("conversation") or DM
    after = context.query.get("names", "")
    names = conversation_names(reader, context.bot(bot).name, after, CONVERSATIONS_SHOWN + 1)
    offered = DM, *sorted({name, *names[:CONVERSATIONS_SHOWN]})
    window = context.window([messages_index(bot, name)], MESSAGES_SHOWN)
    return Screen(
        "conversation.html",
        bot=context.bot(bot),
        name=name,
        names={it: _label(reader, it) for it in offered},
        more_names=names[-2] if len(names) > CONVERSATIONS_SHOWN else "",
        messages=[show_message(reader.record(seq)) for seq in reversed(window.ids)],
        older=window.older,
        writing=writing_in(context, transcript_of(bot, name)),
        inbox=inbox_of(context, bot),
        under_way=_under_way(context, bot),
    )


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
