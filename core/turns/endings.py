"""Rules 10, 11 and 15: how a Turn ends, and who is told what."""

from typing import Literal

from ..alerts.announcing import announce_with_alert, is_news
from ..alerts.failed_assignments import raise_failed_assignment
from ..alerts.failed_work import raise_failure
from ..assignments.rules import origin_in, start_if_owed
from ..budgets.counting import count_interrupted
from ..conversations.facts import MessageSent
from ..kernel import ids
from ..kernel.vocabulary import HOST, ITS_ORCHESTRATOR, NoticeStatus
from ..kernel.world import World
from ..sources.rules import admit
from ..transcripts.facts import Reminded
from ..transcripts.transcript import answer_in
from . import tool_calls
from .facts import TurnEnded
from .rows import Turn
from .rules import go_on, is_awaited

REMINDER = (
    "You have reported only progress, which wakes no one. Call report_to_orchestrator now with"
    " your outcome: completed, blocked or failed."
)


def close(world: World, turn: Turn, text: str) -> None:
    """Handles an answer with no tool call: it sends the reply, and usually ends the Turn."""
    if not text and turn.aside and not turn.said:
        text = answer_in(world.record(turn.aside)).text.strip()
    if not turn.assignment:
        if text:
            world.emit(
                MessageSent(turn.bot, turn.conversation, "bot", turn.id, True), text, turn.id
            )
    elif turn.reported_progress and not turn.reported_outcome and not turn.reminded:
        world.emit(Reminded(turn.id), REMINDER)
        return
    succeed(world, turn, text)


def succeed(world: World, turn: Turn, text: str = "") -> None:
    go_on(world, turn)
    world.emit(TurnEnded(turn.id, "succeeded"))
    if not turn.assignment:
        return
    if turn.completed_report:
        said = f"Turn {turn.number} ended after its completed Report."
        _notice(world, turn, "completed", said, related_report=turn.completed_report)
    elif turn.reported_outcome:
        pass
    elif turn.reported_progress:
        id = ids.public(ids.ASSIGNMENT, turn.assignment)
        said = f"{id} ended its Turn without reporting an outcome. Its last words:\n\n{text}"
        sent = MessageSent(turn.bot, turn.conversation, "system", turn.id, is_news=True)
        world.emit(sent, said, turn.id)
    else:
        _notice(world, turn, "unreported", text or "The Turn ended with no Report and no text.")
    start_if_owed(world, turn.assignment)


def fail(
    world: World,
    turn: Turn,
    why: str,
    status: Literal["failed", "interrupted"] = "failed",
    refused_by: str = "",
) -> None:
    """`refused_by` names the model, if it would refuse any other Turn as well."""
    count_interrupted(world, turn)
    tool_calls.abandon(world, turn, "the Turn failed")
    ended = world.emit(TurnEnded(turn.id, "failed"), why)
    if turn.assignment:
        if refused_by:
            raise_failure(world, turn, refused_by, ended)
        else:
            raise_failed_assignment(world, turn, ended)
        _notice(world, turn, status, f"Turn {turn.number} failed: {why}")
        start_if_owed(world, turn.assignment)
        return
    cause = raise_failure(world, turn, refused_by, ended)
    text = (
        f"Turn {turn.number} failed: {why}\n\nNothing is lost:"
        f" `wakeful retry --all {turn.bot}` tries its Sources again."
    )
    if is_news(world, cause) or is_awaited(world, turn):
        announce_with_alert(world, cause, turn.bot, turn.conversation, text, turn.id)


def stop(world: World, turn: Turn, by: str) -> None:
    count_interrupted(world, turn)
    tool_calls.abandon(world, turn, "the Turn was stopped")
    world.emit(TurnEnded(turn.id, "stopped", settled=turn.for_person), f"stopped by {by}")
    if turn.assignment:
        text = f"Turn {turn.number} was stopped by {by}."
        _notice(world, turn, "stopped", text, addressed=by != ITS_ORCHESTRATOR)


def _notice(
    world: World,
    turn: Turn,
    status: NoticeStatus,
    text: str,
    addressed: bool = True,
    related_report: int = 0,
) -> None:
    origin = origin_in(
        turn, "notice", "system", HOST, status, addressed=addressed, related_report=related_report
    )
    admit(world, origin, text)
