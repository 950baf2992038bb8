"""The Alert for an Assignment that fails where no person reads what its Orchestrator says of it."""

from ..assignments.rows import ASSIGNMENTS
from ..channels.settings import place_of
from ..conversations.settings import BOT_PREFIX
from ..kernel import ids
from ..kernel.record import Record
from ..kernel.vocabulary import DM
from ..kernel.world import World
from ..turns.facts import TurnEnded
from ..turns.rows import Turn
from ..turns.tables import TURNS
from .rows import ALERTS, Alert
from .rules import clear_alert, raise_alert

ASSIGNMENT = "assignment/"


def _cause(turn: Turn) -> str:
    return f"{ASSIGNMENT}{turn.bot}/{turn.conversation}"


def raise_failed_assignment(world: World, turn: Turn, detail: int) -> None:
    profile, where = world.setup.home.profiles.get(turn.bot), turn.conversation
    # A ticket has its own ways to tell people, and a Line leads back to whoever asked.
    is_read = where == DM or where.startswith((BOT_PREFIX, "ticket:"))
    if profile is None or is_read or place_of(where)[0] in profile.channels:
        return
    id = ids.public(ids.ASSIGNMENT, turn.assignment)
    text = (
        f"An Assignment of {turn.bot} has failed in the Conversation `{where}`.\n\n"
        f"`wakeful transcript {id}` shows what it did, `wakeful resume {id}` lets it go on, and"
        f" `wakeful stop {id}` ends it."
    )
    raise_alert(world, _cause(turn), text, turn.bot, detail)


def failed_assignment_lasts(world: World, alert: Alert) -> bool:
    turn = world.need(TURNS, world.record(alert.detail).cause)
    is_stopped = world.need(ASSIGNMENTS, turn.assignment).stopped_by
    return alert.bot in world.setup.home.profiles and not is_stopped


def clear_after_success(world: World, record: Record, ended: TurnEnded) -> None:
    """Any Assignment that succeeds there shows that such work can be done again."""
    if ended.state == "succeeded" and world.memory[ALERTS]:
        turn = world.need(TURNS, ended.turn)
        if turn.assignment:
            clear_alert(world, _cause(turn))
