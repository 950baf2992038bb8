"""The pages of the bots: their Conversations, Inboxes and Assignments."""

from ...core import ids
from ...core.rows import transcript_of
from ...core.tables import (
    ASSIGNMENTS,
    assignments_index,
    conversation_names,
    messages_index,
    transcript_index,
)
from ...core.tickets.rows import TICKETS
from ...core.tickets.views import title_and_body
from ...core.tickets.words import ticket_in
from ...core.view import Disk
from ...core.views import AssignmentView, show_assignment, show_message
from ...core.words import DM
from .inbox import inbox_of
from .transcript import steps_of, writing_in
from .visit import Screen, Visit, page

BOTS_SHOWN = 48
MESSAGES_SHOWN = 30
CONVERSATIONS_SHOWN = 30
ASSIGNMENTS_SHOWN = 30


def _assignments(visit: Visit, found: list[int]) -> list[AssignmentView]:
    return [show_assignment(visit.view, visit.view.need(ASSIGNMENTS, id)) for id in found]


def _under_way(visit: Visit, bot: str) -> list[AssignmentView]:
    live = [it.assignment for it in visit.live_turns if it.bot == bot and it.assignment]
    return _assignments(visit, live[:ASSIGNMENTS_SHOWN])


def _label(view: Disk, conversation: str) -> str:
    ticket = view.get(TICKETS, ticket_in(conversation))
    return title_and_body(view, ticket)[0] if ticket else conversation


@page("/bots")
def all_bots(visit: Visit) -> Screen:
    later = [it for it in visit.bots if it.name > visit.query.get("after", "")]
    shown = [(it, _under_way(visit, it.name)) for it in later[:BOTS_SHOWN]]
    return Screen("bots.html", shown=shown, has_more=len(later) > BOTS_SHOWN)


@page("/bots/{bot}")
def conversation(visit: Visit, bot: str) -> Screen:
    view, name = visit.view, visit.query.get("conversation") or DM
    after = visit.query.get("names", "")
    names = conversation_names(view, visit.bot(bot).name, after, CONVERSATIONS_SHOWN + 1)
    offered = DM, *sorted({name, *names[:CONVERSATIONS_SHOWN]})
    window = visit.window([messages_index(bot, name)], MESSAGES_SHOWN)
    return Screen(
        "conversation.html",
        bot=visit.bot(bot),
        name=name,
        names={it: _label(view, it) for it in offered},
        more_names=names[-2] if len(names) > CONVERSATIONS_SHOWN else "",
        messages=[show_message(view.record(seq)) for seq in reversed(window.ids)],
        older=window.older,
        writing=writing_in(visit, transcript_of(bot, name)),
        inbox=inbox_of(visit, bot),
        under_way=_under_way(visit, bot),
    )


@page("/bots/{bot}/inbox")
def inbox(visit: Visit, bot: str) -> Screen:
    return Screen("inbox.html", bot=visit.bot(bot), inbox=inbox_of(visit, bot))


@page("/bots/{bot}/assignments")
def assignments(visit: Visit, bot: str) -> Screen:
    shown, window = visit.bot(bot), visit.window([assignments_index(bot)], ASSIGNMENTS_SHOWN)
    found = _assignments(visit, window.ids)
    return Screen("assignments.html", bot=shown, assignments=found, older=window.older)


@page("/bots/{bot}/transcript")
def orchestrator_transcript(visit: Visit, bot: str) -> Screen:
    name, at = visit.query.get("conversation") or DM, visit.query.get("at")
    transcript = transcript_of(visit.bot(bot).name, name)
    steps = steps_of(visit, [transcript_index(transcript)], ids.parse(ids.TURN, at) if at else 0)
    writing = writing_in(visit, transcript)
    return Screen("transcript.html", bot=visit.bot(bot), name=name, steps=steps, writing=writing)
