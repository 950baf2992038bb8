"""The rows of schedules, their tables and the names of their indexes."""

from typing import Literal

from msgspec import Struct

from ..kernel.row import Row, Stored
from ..kernel.table import Table
from .timing import Timing

ScheduleState = Literal["active", "done", "cancelled", "removed"]


class SchedulePlan(Struct, frozen=True, array_like=True, gc=False):
    """All of a schedule that does not change, but for its text."""

    bot: str
    conversation: str
    timing: Timing
    # It is sent as it is, with no model call.
    plain: bool
    # A schedule from YAML has a name, and a hash of its entry.
    name: str = ""
    digest: str = ""
    trusted: bool = True
    # The bot set it with no person there, to wake itself.
    paced: bool = False


class Scheduled(Row, frozen=True):
    id: int
    plan: SchedulePlan
    set_at: float
    state: ScheduleState
    due: float | None
    fired_at: float | None = None
    # The Source or the message that it last made.
    made: int = 0
    # Its first time, if that had to be put right because the clock was wrong when it was set.
    first: float = 0


class SchedulePace(Row, frozen=True):
    """When a bot's paced schedules last fired. The id is the bot's name."""

    id: str
    fired_at: float


def schedules_index(state: ScheduleState, bot: str = "") -> str:
    return f"schedule/{bot}/{state}"


def texts_index(bot: str, conversation: str) -> str:
    """The schedules that the bot set there."""
    return f"schedule-text/{bot}/{conversation}"


SCHEDULES = Table(
    "schedule",
    Scheduled,
    "sch",
    # A schedule from YAML stays live for as long as it is declared, even if it has ended.
    live=lambda row: row.state == "active" or (bool(row.plan.name) and row.state != "removed"),
    indexes=lambda row: (schedules_index(row.state), schedules_index(row.state, row.plan.bot)),
)
# The latest schedule of each name in YAML. The id is `BOT/NAME`.
SCHEDULE_NAMES = Table("schedule_name", Stored)
PACES = Table("schedule_pace", SchedulePace)
