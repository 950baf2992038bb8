"""One epoch of one leader: its fenced writes to the log, and how long it knows that it leads.

Each write is a single statement, so a leader that freezes leaves no transaction open.
"""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...core.errors import Mistake
from ..journal import Deposed
from . import bundles
from .database import Away, Database
from .log import CLOSED_SECONDS, LEASE_SECONDS, LOCK
from .prepared import Value

log = logging.getLogger(__name__)

RENEW_SECONDS = 0.4
RETRY_SECONDS = 0.05
# No other Host can lead this soon after a renewal was sent, so answers and effects may leave.
SURE_SECONDS = 0.9 * CLOSED_SECONDS
# A leader that has not reached the database for this long gives up, before a standby replaces it.
LAPSE_SECONDS = LEASE_SECONDS - 1
# This clock goes on while the machine sleeps.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)

# Every statement of a leader has this condition.
FENCE = "id = %(home)s AND epoch = %(epoch)s"
_RENEW = f"UPDATE wakeful_homes SET renewed_at = clock_timestamp() WHERE {FENCE} RETURNING last_seq"
_HOLD = f"SELECT pg_advisory_lock_shared({LOCK}) FROM wakeful_homes WHERE {FENCE}"
_APPEND = f"""
    WITH fenced AS (
        UPDATE wakeful_homes SET last_seq = %(last)s, renewed_at = clock_timestamp()
        WHERE {FENCE} AND last_seq = %(after)s RETURNING id
    ), added AS (
        INSERT INTO wakeful_log (home, seq, commit_end, record)
        SELECT id, seq, %(last)s, record
        FROM fenced, unnest(%(seqs)s::bigint[], %(rows)b::bytea[]) AS new (seq, record)
    ) {{erasing}} SELECT id FROM fenced
"""
_ERASING = """, erased AS (
    UPDATE wakeful_log SET record = bare.record
    FROM fenced, unnest(%(bare_seqs)s::bigint[], %(bare)b::bytea[]) AS bare (seq, record)
    WHERE home = fenced.id AND wakeful_log.seq = bare.seq
), outputs AS (
    DELETE FROM wakeful_outputs
    USING fenced, unnest(%(answers)s::bigint[], %(calls)s::bigint[]) AS gone (answer, call)
    WHERE home = fenced.id
        AND wakeful_outputs.answer = gone.answer AND wakeful_outputs.call = gone.call
)"""
_APPEND_ONLY, _APPEND_AND_ERASE = _APPEND.format(erasing=""), _APPEND.format(erasing=_ERASING)
# A record that has a row to itself may be large, and is replaced without being read.
_BUNDLES_WITH = """
    SELECT seq, record FROM wakeful_log WHERE home = %(home)s AND seq = ANY (ARRAY(
        SELECT (SELECT min(seq) FROM wakeful_log WHERE home = %(home)s AND seq >= erased)
        FROM unnest(%(erased)s::bigint[]) erased
    )) AND substr(record, 1, length(%(mark)s)) = %(mark)s
"""
_RESIGN = f"""
    UPDATE wakeful_homes SET epoch = epoch + 1, leader = '', successor = %(successor)s,
        renewed_at = clock_timestamp()
    WHERE {FENCE}
"""


def steady() -> float:
    return time.clock_gettime(_CLOCK)


class Lease:
    """Any thread may use it. Once it has ended, it never holds again."""

    def __init__(
        self, database: Database, home: int, epoch: int, last_seq: int, taken_at: float
    ) -> None:
        """`database` is the lease's own. `taken_at` is from before the epoch was asked for."""
        self.epoch, self.last_seq = epoch, last_seq
        self.renewed_at = taken_at
        # Why it has ended, once it has.
        self.ended = ""
        self.is_away = False
        self._database = database
        self._fence = {"home": home, "epoch": epoch}
        self._lock = threading.Lock()

    def is_sure(self) -> bool:
        return steady() - self.renewed_at < SURE_SECONDS and not self.ended

    def has_ended(self) -> bool:
        if steady() - self.renewed_at > LAPSE_SECONDS:
            self.end(f"it has not reached the database for {LAPSE_SECONDS} seconds")
        return bool(self.ended)

    def end(self, why: str) -> None:
        if not self.ended:
            self.ended = why
            self._database.cut()

    def renew(self) -> None:
        """Tries once, if that is due."""
        with self._lock, suppress(Away, Deposed):
            if self.is_away or steady() - self.renewed_at >= RENEW_SECONDS:
                self._read_back()

    def hold(self) -> None:
        """Opens the session whose end tells the standbys that this Host has died."""
        with self._lock, suppress(Away, Deposed):
            self._read_back()

    def append(
        self,
        after: int,
        records: Sequence[bytes],
        erased: Mapping[int, bytes],
        outputs: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Returns once the records are committed, exactly once, or else raises Deposed.

        `erased` has the new bytes of the earlier records whose text goes, and `outputs` the answer
        and the call of each tool result among them.
        """
        last, statement, rows = after + len(records), _APPEND_ONLY, bundles.bundled(after, records)
        values: dict[str, Value] = {"after": after, "last": last}
        values |= {"seqs": list(rows), "rows": list(rows.values())}
        if erased or outputs:
            statement = _APPEND_AND_ERASE
            values |= {"bare_seqs": [], "bare": []}
            values |= {"answers": [it[0] for it in outputs], "calls": [it[1] for it in outputs]}
        is_in_doubt = False
        while self.last_seq != last:
            try:
                with self._lock:
                    if is_in_doubt:
                        found = self._read_back()
                        if found not in (after, last):
                            raise Mistake(
                                f"the log in {self._database.title} ends at seq {found}, and"
                                f" should end at {after}; has the database lost commits?"
                            )
                        self.last_seq, is_in_doubt = found, False
                    elif self._run(statement, values, erased) is not None:
                        self.last_seq = last
                    else:
                        is_in_doubt = True
            except Away:
                is_in_doubt = True
                time.sleep(RETRY_SECONDS)

    def resign(self, successor: str) -> None:
        """Lets another Host lead at once. If the database is away, the lease runs out instead."""
        with self._lock, suppress(Away, Deposed):
            self._run(_RESIGN, {"successor": successor})
        self.end("it has handed over")

    def close(self) -> None:
        self.end("it is stopping")
        with self._lock:
            self._database.close()

    def _read_back(self) -> int:
        """Gives the log's last `seq`. It waits for a statement that a lost session left running."""
        if (last_seq := self._run(_RENEW, {})) is not None:
            return last_seq
        self.end("another Host has taken over")
        raise Deposed(self.ended)

    def _rows_without(self, erased: Mapping[int, bytes]) -> dict[str, Value]:
        """Only an append changes a row, so the fence also proves that these are current."""
        asked = {"erased": list(erased), "mark": bundles.MARK}
        bare = bundles.amended(self._database.run(_BUNDLES_WITH, self._fence | asked), erased)
        return {"bare_seqs": list(bare), "bare": list(bare.values())}

    def _run(
        self, statement: str, values: Mapping[str, Value], erased: Mapping[int, bytes] | None = None
    ) -> int | None:
        """With the lock held: runs a statement that gives a row only if it renewed the lease."""
        if self.has_ended():
            raise Deposed(self.ended)
        sent_at = steady()
        try:
            if not self._database.is_connected:
                self._database.run_prepared(_HOLD, self._fence)
            if erased:
                values = {**values, **self._rows_without(erased)}
            found = self._database.run_prepared(statement, {**self._fence, **values})
        except Away as away:
            if not (self.is_away or self.ended):
                log.warning("all work waits, since %s", away)
            self.is_away = True
            raise
        if found is not None:
            if self.is_away:
                log.warning("%s can be used again", self._database.title)
            self.renewed_at, self.is_away = sent_at, False
        return found
