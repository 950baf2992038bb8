"""The table of Sources, and the names of its indexes."""

from ..kernel import ids
from ..kernel.agenda import Agenda
from ..kernel.table import Table
from ..kernel.vocabulary import SourceState
from .rows import Origin, Source

# The Facts that move Sources, other than harvests and the ends of Turns.
MOVES_INDEX = "move"


def sources_index(bot: str, state: SourceState) -> str:
    return f"source/{bot}/{state}"


def originals_index(bot: str, conversation: str) -> str:
    """The Sources that no Assignment wrote. A search for copies of a text need not read them."""
    return f"original/{bot}/{conversation}"


def silent_index(bot: str, conversation: str) -> str:
    return f"silent/{bot}/{conversation}"


def failed_firings_index(origin: Origin) -> str:
    """A schedule's Sources that need repair."""
    return f"failed-firing/{origin.bot}/{origin.sender}"


def _source_indexes(source: Source) -> tuple[str, ...]:
    by_state = sources_index(source.origin.bot, source.state)
    if source.state == "pending" and source.is_silent:
        return by_state, silent_index(source.origin.bot, source.conversation)
    if source.state == "needs_repair" and source.origin.kind == "schedule":
        return by_state, failed_firings_index(source.origin)
    return (by_state,)


SOURCES = Table(
    "source",
    Source,
    ids.SOURCE,
    live=lambda row: row.state == "observed" or (row.state == "pending" and not row.is_silent),
    indexes=_source_indexes,
    watch=Agenda.watch_source,
)
