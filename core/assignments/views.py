"""Assignments as people, programs and models see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment
from ..kernel.vocabulary import Activity, Role
from ..turns.tables import TURNS
from .rows import Assignment


class AssignmentView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    title: str
    role: Role
    activity: Activity
    turns: int
    stopped_by: str | None
    created_at: datetime


def activity_of(reader: Reader, assignment: Assignment) -> Activity:
    if assignment.stopped_by:
        return "stopped"
    turn = reader.get(TURNS, assignment.last_turn)
    if turn is None or turn.state == "succeeded":
        return "idle"
    return "awaiting_approval" if turn.hold == "approval" else turn.state


def show_assignment(reader: Reader, assignment: Assignment) -> AssignmentView:
    return AssignmentView(
        id=ids.public(ids.ASSIGNMENT, assignment.id),
        bot=assignment.bot,
        conversation=assignment.conversation,
        title=reader.text(assignment.id),
        role=assignment.role,
        activity=activity_of(reader, assignment),
        turns=assignment.turns,
        stopped_by=assignment.stopped_by or None,
        created_at=moment(assignment.created_at),
    )
