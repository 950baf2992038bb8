"""Rule 29: standing grants lapse in work that follows from text that a tool brought from outside.

That is a page, a search, an MCP result or the output of a command that could reach a host. Such
work keeps the profile's `allow`, since research could not otherwise go on unasked.
"""

from collections.abc import Iterable

from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.row import Row
from ..kernel.state import State
from ..kernel.table import Table
from ..kernel.world import World
from ..sources.tables import SOURCES
from ..transcripts.facts import HarvestShown, RequestsShown, SourcesRead
from ..turns.facts import TurnFact, TurnStarted
from ..turns.rows import Turn
from ..turns.tables import TURNS

# Stands for any mix of hosts, or for text that came by way of a search or of other work.
ANY_HOST = ""
# A schedule's Source is two causes from the Turn that set it, and a review's request a few more.
MAX_CAUSES = 5


class WebReading(Row, frozen=True):
    """The web text that some work was shown. The id is the Assignment's, or else the Turn's."""

    id: int
    shown: tuple[int, ...]


WEB_READINGS = Table("web_reading", WebReading)


def service(kind: str, name: str) -> str:
    """Stands in place of a host for an MCP server or a shell. No host's name has a space."""
    return f"{kind} {name}"


def _shown(reader: Reader, work: int) -> tuple[int, ...]:
    row = reader.get(WEB_READINGS, work)
    return row.shown if row else ()


def _work_of(turn: Turn) -> int:
    """An Assignment stays as it is in all its later Turns, as it does after any outsider's text."""
    return turn.assignment or turn.id


class WebTextShown(TurnFact, frozen=True, tag="web_text_shown"):
    """Text: the host or service that the Turn reads from, or empty if it may be any host."""

    text_owner = "conversation"

    def apply(self, state: State, seq: int, at: float) -> None:
        work = _work_of(state.need(TURNS, self.turn))
        state.put(WEB_READINGS, WebReading(work, (*_shown(state, work), seq)))


def hosts_read(reader: Reader, turn: Turn, before: int) -> set[str]:
    """The hosts whose text the Turn's work had by that Fact. An erased one is ANY_HOST."""
    shown = _shown(reader, _work_of(turn))
    return {reader.record(it).text for it in shown if it < before} if shown else set()


def note(world: World, turn: Turn, host: str | None) -> None:
    if host is None:
        return
    known = hosts_read(world, turn, world.seq + 1)
    # Two hosts are as good as any, so a long search adds no more Facts.
    if not known & {host, ANY_HOST} and len(known) < 2:
        world.emit(WebTextShown(turn.id), host)


def inherit(world: World, turn: Turn, assignment: int) -> None:
    """Count what an Assignment has read as read by the Turn that is shown its steps."""
    _hand_on(world, turn, {world.record(it).text for it in _shown(world, assignment)})


def _hand_on(world: World, turn: Turn, read: set[str]) -> None:
    """A service keeps its name, so that a coder's granted commands outlast a review."""
    for host in sorted(read):
        note(world, turn, host if " " in host else ANY_HOST)


def _read_by_cause(reader: Reader, seq: int) -> set[str]:
    """What the Turn that caused this Source or request had read by then."""
    record = reader.record(seq)
    for _ in range(MAX_CAUSES):
        if not record.cause:
            break
        record = reader.record(record.cause)
        if isinstance(record.fact, TurnStarted):
            return hosts_read(reader, reader.need(TURNS, record.seq), seq)
    return set()


def _follow(world: World, turn: int, seq: int) -> None:
    if read := _read_by_cause(world, seq):
        _hand_on(world, world.need(TURNS, turn), read)


def _follow_sources(world: World, turn: int, ids: Iterable[int]) -> None:
    for id in ids:
        origin = world.need(SOURCES, id).origin
        # A paired Notice and a proposal's outcome hold no model's words, and wait for any Turn.
        is_hosts_news = origin.is_paired or origin.kind == "event"
        if origin.author in ("bot", "system") and not is_hosts_news:
            _follow(world, turn, id)


def follow_harvest(world: World, record: Record, fact: HarvestShown) -> None:
    _follow_sources(world, fact.turn, [it.source for it in fact.shown])


def follow_reading(world: World, record: Record, fact: SourcesRead) -> None:
    _follow_sources(world, fact.turn, fact.sources)


def follow_requests(world: World, record: Record, fact: RequestsShown) -> None:
    for seq in fact.requests:
        _follow(world, fact.turn, seq)
