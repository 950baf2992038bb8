"""Moving a journal into PostgreSQL and back, with every Host stopped. Each is safe to kill."""

import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

from ...core.errors import Damage, Mistake
from ...core.kernel.reader import Reader
from ...core.settings.journal import JournalSettings
from ..codec import seq_key
from ..copy_mark import is_a_copy, mark_as_copy, mark_as_own
from ..journal import DiskFull, Store, journal_folder, require_journal
from ..lock import owning
from ..maintenance.child_process import Report, no_report
from ..maintenance.verify import Finding, verify
from .bundles import bundled
from .database import Database
from .local_copy import LocalCopy
from .log import PAGE_RECORDS, STANDBY_SECONDS, Log, LogStanding

POLL_SECONDS = 0.2
# Moves the files that go with the journal.
Carry = Callable[[Path, Log, Reader], None]

_INSERT = """
    INSERT INTO wakeful_log (home, seq, commit_end, record)
    SELECT %(home)s, seq, %(last)s, record
    FROM unnest(%(seqs)s::bigint[], %(rows)b::bytea[]) AS new (seq, record)
"""
_CLAIM = """
    UPDATE wakeful_homes
    SET last_seq = %(last)s, epoch = epoch + 1, leader = '', successor = '', moved_out = false
    WHERE id = %(home)s AND epoch = %(epoch)s AND last_seq = 0 RETURNING id
"""
_CLOSE = """
    UPDATE wakeful_homes SET epoch = epoch + 1, leader = '', moved_out = true
    WHERE id = %(home)s AND epoch = %(epoch)s RETURNING last_seq
"""
_REMOVE = """
    WITH records AS (DELETE FROM wakeful_log WHERE home = %(home)s),
        files AS (DELETE FROM wakeful_files WHERE home = %(home)s),
        outputs AS (DELETE FROM wakeful_outputs WHERE home = %(home)s),
        blobs AS (DELETE FROM wakeful_blobs WHERE home = %(home)s)
    UPDATE wakeful_homes SET last_seq = 0, bots = '{}', token_digest = '' WHERE id = %(home)s
"""


def move_in(
    home: Path, settings: JournalSettings, report: Report = no_report, carry: Carry | None = None
) -> int:
    """Gives the number of Facts. One transaction writes them all."""
    folder = journal_folder(home)
    require_journal(folder)
    with owning(home), Database(settings) as database:
        log = Log(database, secrets.token_hex(8))
        standing = log.standing()
        if standing.last_seq:
            with LocalCopy(folder) as copy:
                copy.check_against(log, standing)
            raise Mistake(f"this home's journal is already in {database.title}")
        if isinstance(found := verify(folder, report), Finding):
            raise Damage(found.where, found.what)
        with Store(folder) as store, store.snapshot() as reader, database.transaction():
            last = reader.last_seq()
            if not database.run(_CLAIM, {"home": log.home, "epoch": standing.epoch, "last": last}):
                raise Mistake(f"a Host has just started on {log.title}; stop it first")
            for after in range(0, last, PAGE_RECORDS):
                seqs = range(after + 1, min(after + PAGE_RECORDS, last) + 1)
                records = [reader.txn.get(seq_key(seq), db=reader.trees.facts) for seq in seqs]
                # `verify` has found each of them.
                rows = bundled(after, cast(list[bytes], records))
                page = {"last": seqs[-1], "seqs": list(rows), "rows": list(rows.values())}
                database.run(_INSERT, page | {"home": log.home})
                report(seqs[-1], last)
            if carry:
                carry(home, log, reader)
            # The mark comes first, so that no kill leaves two journals of record.
            mark_as_copy(folder)
    return last


def move_out(
    home: Path, settings: JournalSettings, report: Report = no_report, carry: Carry | None = None
) -> int:
    """Gives the number of Facts. The log is removed, since no erasure would reach it any more."""
    folder = journal_folder(home)
    with owning(home), Database(settings) as database:
        log = Log(database, secrets.token_hex(8))
        standing = _with_no_host(log)
        if not standing.last_seq:
            if not standing.moved_out:
                raise Mistake(f"{log.title} is empty; check the URL and `journal.name`")
            raise Mistake(f"{log.title} has already been moved out of it")
        with LocalCopy(folder) as copy:
            was_own = standing.moved_out and not is_a_copy(folder)
            if not (was_own and copy.has_all_of(log, standing)):
                copy.check_history(log, standing)
                # Closing the log comes late, so that a copy which fails leaves the home running.
                _catch_up(copy, log, standing.last_seq, report)
                if not (rows := database.run(_CLOSE, {"home": log.home, "epoch": standing.epoch})):
                    raise Mistake(f"a Host has just started on {log.title}; stop it first")
                _catch_up(copy, log, rows[0][0], report)
        if isinstance(found := verify(folder, report), Finding):
            raise Mistake(
                f"this Host's copy is damaged at {found.where}: {found.what}. The database still"
                f" has the journal: remove {folder}, and run this again."
            )
        if carry:
            with Store(folder) as store:
                carry(home, log, store)
        mark_as_own(folder)
        database.run(_REMOVE, {"home": log.home})
    return found


def _catch_up(copy: LocalCopy, log: Log, last_seq: int, report: Report) -> None:
    try:
        while copy.last_seq() < last_seq:
            copy.follow(log, last_seq)
            report(copy.last_seq(), last_seq)
    except DiskFull:
        raise Mistake(f"the disk of {copy.folder} has too little room for the journal") from None
    copy.checkpoint()


def _with_no_host(log: Log) -> LogStanding:
    """A Host that was killed seems to be there for a few seconds more."""
    deadline = time.monotonic() + STANDBY_SECONDS + 1
    while ((found := log.standing()).leader and not found.is_vacant) or log.standbys():
        if time.monotonic() > deadline:
            raise Mistake(f"a Host is running on {log.title}; stop them all first")
        time.sleep(POLL_SECONDS)
    return found
