"""Rule 8: the outsiders' passive events that trusted Turns leave out do not pile up for ever."""

from itertools import islice

from ..kernel.record import Record
from ..kernel.vocabulary import HOST
from ..kernel.world import World
from ..transcripts.facts import HarvestShown
from ..turns.tables import TURNS
from .facts import SourcesDismissed
from .rules import DISMISSED_AT_ONCE

MAX_LEFT_OUT = 1000


def dismiss_oldest_left_out(world: World, record: Record, harvest: HarvestShown) -> None:
    """No Turn may ever take them, and a full backlog would shut out the bot's newer Sources."""
    if (excess := harvest.kept_out - MAX_LEFT_OUT) <= 0:
        return
    turn = world.need(TURNS, harvest.turn)
    waiting = world.agenda.by_bot[turn.bot].waiting.get(turn.conversation)
    oldest = islice(waiting.all.values() if waiting else (), 4 * DISMISSED_AT_ONCE)
    stale = (
        it.id
        for it in oldest
        if it.verdict.wake == "passive" and it.origin.is_outside_news and it.origin.kind == "event"
    )
    if ids := tuple(islice(stale, min(excess, DISMISSED_AT_ONCE))):
        world.emit(SourcesDismissed(ids, HOST), cause=record.seq)
