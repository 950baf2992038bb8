"""Turns as people and programs see them."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.ids import public_list
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from ..kernel.vocabulary import Hold, TurnState
from ..prompt import Usage
from .rows import Turn


class TurnView(Struct, frozen=True):
    id: str
    bot: str
    conversation: str
    assignment_id: str | None
    number: int
    state: TurnState
    hold: Hold | None
    reason: str | None
    source_ids: list[str]
    woke_by: list[str]
    late: bool
    trusted: bool
    steps: int
    usage: Usage
    money: float
    started_at: datetime
    ended_at: datetime | None


def show_turn(reader: Reader, turn: Turn) -> TurnView:
    return TurnView(
        id=ids.public(ids.TURN, turn.id),
        bot=turn.bot,
        conversation=turn.conversation,
        assignment_id=ids.optional(ids.ASSIGNMENT, turn.assignment),
        number=turn.number,
        state=turn.state,
        hold=turn.hold,
        reason=reader.text(turn.reason) if turn.reason else None,
        source_ids=public_list(ids.SOURCE, turn.source_ids),
        woke_by=public_list(ids.SOURCE, turn.woke_by),
        late=turn.late,
        trusted=turn.trusted,
        steps=turn.steps,
        usage=turn.usage,
        money=turn.money,
        started_at=moment(turn.started_at),
        ended_at=moment_or_none(turn.ended_at),
    )
