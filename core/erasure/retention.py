"""Erasing a bot's text once it is older than the profile's `retention_days`."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil, inf

from ..clock.reading import Jumps, trusted_now
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.times import DAY_SECONDS
from ..kernel.vocabulary import HOST
from ..kernel.world import World
from ..settings.setup import digest_of
from ..sources.facts import FileStored
from ..sources.files import records_without_bytes
from ..transcripts.rows import cuts_index
from ..transcripts.transcript import kept_by
from .facts import Swept
from .forgetting import erase, shown_in
from .rows import SWEEPS

# One pass reads this much, so that neither a long history nor large files delay anyone.
RECORDS_AT_ONCE = 125
CHARACTERS_AT_ONCE = 4 << 20
PAUSE_SECONDS = 0.01
# Text goes in batches, at most this share of the period late, and never more than a day.
LATENESS = 1 / 24


def _sweeps(world: World) -> dict[str, tuple[float, set[str]]]:
    by_days: defaultdict[float, set[str]] = defaultdict(set)
    for bot, profile in world.setup.home.profiles.items():
        if profile.retention_days:
            by_days[profile.retention_days].add(bot)
    return {
        digest_of(" ".join(sorted(bots)).encode()): (days * DAY_SECONDS, bots)
        for days, bots in by_days.items()
    }


def touch_sweeps(world: World) -> None:
    for name in _sweeps(world):
        world.touch(SWEEPS, name)


def sweep(world: World, name: str) -> float | None:
    found = _sweeps(world).get(name)
    if found is None or world.draining:
        return None
    (period, bots), row = found, world.get(SWEEPS, name)
    if row and (row.at == world.now or row != world.disk.get(SWEEPS, name)):
        # Each commit has one pass at most, and passes do not pile up before the Journal.
        return world.now + PAUSE_SECONDS
    now, doubted_until = trusted_now(world, world.now)
    old, oldest = _old_records(world, row.seq if row else 0, now - period)
    if _erase(world, [it for it in old if _expires(world, it, bots)]) or oldest is None:
        world.emit(Swept(name, old[-1].seq))
    batch_seconds = min(period * LATENESS, DAY_SECONDS)
    due = ceil(((oldest or now) + period) / batch_seconds) * batch_seconds + (world.now - now)
    return min(max(due, world.now + PAUSE_SECONDS), doubted_until or inf)


def erase_if_old(world: World, bot: str, seq: int) -> float | None:
    """For a text that the sweep skipped while it was in use. Gives the time to look again."""
    profile = world.setup.home.profiles.get(bot)
    if not (profile and profile.retention_days):
        return None
    record, (now, doubted_until) = world.record(seq), trusted_now(world, world.now)
    if Jumps(world, seq).true_time(record, world.now) + profile.retention_days * DAY_SECONDS > now:
        return doubted_until
    erase(world, [record], (), HOST)
    return None


def _old_records(world: World, after: int, until: float) -> tuple[list[Record], float | None]:
    """Gives the expired records and the time of the next, which is None if the pass is full."""
    old, characters, jumps = list[Record](), 0, Jumps(world, after)
    for record in records_without_bytes(world.disk, after, world.disk.last_seq()):
        if (at := jumps.true_time(record, world.now)) > until:
            return old, at
        old.append(record)
        # Erasing a file's bytes costs the Journal as much as reading them would.
        characters += (
            record.fact.size_bytes if isinstance(record.fact, FileStored) else len(record.text)
        )
        is_full = len(old) >= RECORDS_AT_ONCE or characters >= CHARACTERS_AT_ONCE
        # The next pass would have to read the file's bytes to see what they are.
        if is_full and not isinstance(record.fact, FileStored):
            return old, None
    return old, world.now


def _erase(world: World, records: list[Record]) -> int:
    """Erases the records, and the summaries that were made from them."""
    entries: defaultdict[str, list[int]] = defaultdict(list)
    for record in records:
        if turn := shown_in(world, record):
            entries[turn.transcript] += record.seq, max(record.seq, turn.answer)
    summaries = [
        it for name, seqs in entries.items() for it in _summaries(world, name, sorted(seqs))
    ]
    return erase(world, records + summaries, entries, HOST)


def _summaries(reader: Reader, transcript: str, seqs: list[int]) -> Iterator[Record]:
    for cut in map(reader.record, reader.walk(cuts_index(transcript), seqs[0])):
        kept = kept_by(cut)
        # No summary after a reset, or after an erased summary, was made from these records.
        if not cut.text and cut.seq > seqs[-1] and not any(seq <= seqs[-1] for seq in kept):
            return
        yield cut


def _expires(reader: Reader, record: Record, bots: set[str]) -> bool:
    fact = record.fact
    if fact.text_owner != "conversation" or reader.place_of(record).bot not in bots:
        return False
    return not fact.outlives_retention(reader, record.seq)
