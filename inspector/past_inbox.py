"""An Inbox as it was after some Fact, found with no replay.

A Source was then in the state that its next move left, or, if it has not moved since, in the state
that it has now. So only the moves that follow the Fact are read, until nothing older is left.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from ..core.kernel.reader import Disk
from ..core.kernel.record import Record
from ..core.kernel.vocabulary import SourceState
from ..core.sources.facts import ChainStopped, SourcesDismissed, SourcesRetried
from ..core.sources.rows import Source
from ..core.sources.tables import MOVES_INDEX, SOURCES, sources_index
from ..core.transcripts.facts import HarvestShown, SourcesRead
from ..core.transcripts.rows import transcript_index
from ..core.turns.facts import TurnEnded, TurnFact
from ..core.turns.rows import Turn, transcript_of
from ..core.turns.tables import TURNS
from .log import between
from .requests import entries_of

OPEN: tuple[SourceState, ...] = "pending", "observed", "needs_repair"


class _Move(NamedTuple):
    seq: int
    left: SourceState
    # The Turn that had the Source, if it was observed.
    turn: int = 0


def bots_in(disk: Disk) -> list[str]:
    """The bots that have had a Source."""
    return sorted({name.partition("/")[0] for name in _names(disk, "source/")})


def inbox_at(disk: Disk, bot: str, seq: int) -> Iterator[Source]:
    """The Sources that were neither handled nor dismissed, oldest first."""
    moves = dict(_current_states(disk, bot, seq))
    for id, move in _moves_after(disk, bot, seq):
        if id <= seq and (id not in moves or move.seq < moves[id].seq):
            moves[id] = move
    for id in sorted(moves):
        source, move = disk.need(SOURCES, id), moves[id]
        if source.origin.bot == bot:
            # When it was observed is known only of the last Turn that took it.
            observed_at = source.observed_at if move.turn and source.turn == move.turn else None
            yield replace(
                source, state=move.left, turn=move.turn, observed_at=observed_at, handled_at=None
            )


def _current_states(disk: Disk, bot: str, seq: int) -> Iterator[tuple[int, _Move]]:
    never = disk.last_seq() + 1
    for state in OPEN:
        for id in takewhile(lambda id: id <= seq, disk.walk(sources_index(bot, state))):
            turn = disk.need(SOURCES, id).turn if state == "observed" else 0
            yield id, _Move(never, state, turn)


def _moves_after(disk: Disk, bot: str, seq: int) -> Iterator[tuple[int, _Move]]:
    for conversation in _names(disk, transcript_index(transcript_of(bot, ""))):
        index = transcript_index(transcript_of(bot, conversation))
        yield from _end_of_live_turn(disk, index, seq)
        yield from _harvests_after(disk, index, seq)
    for record in map(disk.record, disk.walk(MOVES_INDEX, seq)):
        yield from _rare_move(disk, record, seq)


def _end_of_live_turn(disk: Disk, index: str, seq: int) -> Iterator[tuple[int, _Move]]:
    facts = (disk.record(it).fact for it in disk.walk(index, seq + 1, newest_first=True))
    last = next((fact for fact in facts if isinstance(fact, TurnFact)), None)
    if last and (end := _end_of(disk, turn := disk.need(TURNS, last.turn))) > seq:
        yield from ((id, _Move(end, "observed", turn.id)) for id in turn.source_ids)


def _end_of(disk: Disk, turn: Turn) -> int:
    """The `seq` of its TurnEnded, which is at or soon after its last entry; 0 if it is live."""
    if turn.is_live:
        return 0
    last = max(record.seq for record in entries_of(disk, turn))
    later = between(disk, last - 1, disk.last_seq())
    return next(it.seq for it in later if isinstance(it.fact, TurnEnded) and it.cause == turn.id)


def _harvests_after(disk: Disk, index: str, seq: int) -> Iterator[tuple[int, _Move]]:
    for record in map(disk.record, disk.walk(index, seq)):
        if isinstance(fact := record.fact, HarvestShown):
            for shown in fact.shown:
                for id in (shown.source, *shown.coalesced):
                    yield id, _Move(record.seq, "pending")
            if not fact.left:
                return


def _rare_move(disk: Disk, record: Record, seq: int) -> Iterator[tuple[int, _Move]]:
    pending, broken = _Move(record.seq, "pending"), _Move(record.seq, "needs_repair")
    match fact := record.fact:
        case ChainStopped():
            yield from ((id, pending) for id in fact.sources)
        case SourcesRetried():
            yield from ((id, broken) for id in fact.sources)
        case SourcesDismissed():
            older = {id for id in fact.sources if id <= seq}
            needy = _needed_repair(disk, older, record.seq)
            yield from ((id, broken if id in needy else pending) for id in older)
        case SourcesRead():
            # Reading moves only a pending Source, and only then does the Turn list it.
            taken = disk.need(TURNS, fact.turn).source_ids
            again = _read_before(disk, fact.turn, record.seq)
            yield from ((id, pending) for id in fact.sources if id in taken and id not in again)


def _needed_repair(disk: Disk, ids: set[int], seq: int) -> set[int]:
    """Which of these needed repair when this Fact dismissed them; the rest were pending."""
    turns = {id: disk.get(TURNS, disk.need(SOURCES, id).turn) for id in ids}
    failed = {id: _end_of(disk, turn) for id, turn in turns.items() if turn}
    needy = set(failed)
    moves = takewhile(lambda it: it < seq, disk.walk(MOVES_INDEX, min(ids, default=seq)))
    for record in map(disk.record, moves):
        if isinstance(fact := record.fact, ChainStopped | SourcesRetried):
            moved = {id for id in ids.intersection(fact.sources) if failed.get(id, 0) < record.seq}
            needy = needy | moved if isinstance(fact, ChainStopped) else needy - moved
    return needy


def _read_before(disk: Disk, turn_id: int, seq: int) -> set[int]:
    """The Sources that a Turn already had before this Fact."""
    had = set[int]()
    harvests = takewhile(lambda it: it.seq < seq, entries_of(disk, disk.need(TURNS, turn_id)))
    reads = takewhile(lambda it: it < seq, disk.walk(MOVES_INDEX, turn_id))
    for record in (*harvests, *map(disk.record, reads)):
        if isinstance(fact := record.fact, HarvestShown):
            had.update(id for it in fact.shown for id in (it.source, *it.coalesced))
        elif isinstance(fact, SourcesRead) and fact.turn == turn_id:
            had.update(fact.sources)
    return had


def _names(disk: Disk, prefix: str) -> Iterator[str]:
    after = ""
    while page := disk.index_names(prefix, after):
        yield from page
        after = page[-1]
