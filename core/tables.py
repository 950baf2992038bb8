"""The tables of the main job, and the names of their indexes."""

from . import ids
from .agenda import Agenda
from .rows import (
    Approval,
    Assignment,
    Bot,
    Cooldown,
    Day,
    Host,
    SlotWish,
    Source,
    Stored,
    Turn,
    transcript_of,
)
from .table import Table
from .view import PAGE, Disk, View
from .words import ApprovalState, SourceState

STARTS_INDEX = "start"
# The Facts that move Sources, other than harvests and the ends of Turns.
MOVES_INDEX = "move"
ERASURES_INDEX = "erasure"
# The idempotency keys that keep an answer.
ANSWERS_INDEX = "answer"


def sources_index(bot: str, state: SourceState) -> str:
    return f"source/{bot}/{state}"


def silent_index(bot: str, conversation: str) -> str:
    return f"silent/{bot}/{conversation}"


def reports_index(assignment: int) -> str:
    """An Assignment's Reports and Notices."""
    return f"report/{assignment}"


def dropped_index(assignment: int) -> str:
    """The requests that a stop left unread, which are in no transcript."""
    return f"dropped/{assignment}"


def turns_index(bot: str, assignment: int = 0) -> str:
    return f"turn/#{assignment}" if assignment else f"turn/{bot}"


def assignments_index(bot: str, conversation: str = "") -> str:
    return f"assignment/{bot}/{conversation}"


def approvals_index(state: ApprovalState) -> str:
    return f"approval/{state}"


def messages_index(bot: str, conversation: str) -> str:
    """Sources of the kind `message`, and the messages that the bot and the Host sent."""
    return f"message/{bot}/{conversation}"


def transcript_index(transcript: str) -> str:
    return f"transcript/{transcript}"


def cuts_index(transcript: str) -> str:
    """The compactions and resets from which a transcript starts afresh."""
    return f"cut/{transcript}"


def _source_indexes(source: Source) -> tuple[str, ...]:
    by_state = sources_index(source.origin.bot, source.state)
    if source.state == "pending" and source.is_silent:
        return by_state, silent_index(source.origin.bot, source.conversation)
    return (by_state,)


SOURCES = Table(
    "source",
    Source,
    ids.SOURCE,
    live=lambda row: row.state == "observed" or (row.state == "pending" and not row.is_silent),
    indexes=_source_indexes,
    watch=Agenda.watch_source,
)
TURNS = Table("turn", Turn, ids.TURN, lambda row: row.ended_at is None, watch=Agenda.watch_turn)
ASSIGNMENTS = Table("assignment", Assignment, ids.ASSIGNMENT, live=lambda row: row.in_turn)
APPROVALS = Table(
    "approval",
    Approval,
    ids.APPROVAL,
    live=lambda row: row.state == "pending",
    indexes=lambda row: (approvals_index(row.state),),
)
BOTS = Table("bot", Bot, live=lambda row: True)
DAYS = Table("day", Day)
HOSTS = Table("host", Host, live=lambda row: True)
SLOT_WISHES = Table("slot_wish", SlotWish, live=lambda row: row.waiting)
COOLDOWNS = Table("cooldown", Cooldown)
PROMPTS = Table("prompt", Stored)
KEYS = Table("key", Stored)

_NEW_HOST = Host()


def host_row(view: View) -> Host:
    return view.get(HOSTS, _NEW_HOST.id) or _NEW_HOST


def bot_row(view: View, name: str) -> Bot:
    return view.get(BOTS, name) or Bot(name)


def conversation_names(disk: Disk, bot: str, after: str = "", limit: int = PAGE) -> list[str]:
    """Those that have had a message or a Turn, sorted."""
    prefixes = messages_index(bot, ""), transcript_index(transcript_of(bot, ""))
    return sorted({name for it in prefixes for name in disk.index_names(it, after, limit)})[:limit]
