"""Replacing the journal's file with another that holds the same Facts, safely at any kill.

LMDB's lock file holds the number of the last commit, so it must go with the file that it served.
Two names cannot change at once. So the new file first takes the name NEXT_FILE, and from then on
whoever would write the journal finishes the replacement before anything else. The old file is never
written again, and a reader that still has it open sees one whole moment of the journal.
"""

from math import inf
from pathlib import Path

from ..core.kernel.reader import Disk
from ..core.kernel.state import State
from ..syncing import sync
from .draft_file import DraftFile, drafting
from .environment import DATA_FILE, LOCK_FILE
from .lock import alone
from .snapshot import Snapshot
from .tail import caught_up
from .writing import write_checkpoint

NEXT_FILE = "next.mdb"
# This bounds the memory of one transaction, since a record can hold a large file.
CATCH_UP_RECORDS = 200


def catch_up(file: Path, journal: Disk) -> None:
    """Adds to a copy of the journal the Facts that came after it, and syncs it."""
    with drafting(file, keep=True) as draft:
        _checkpoint(draft)
        state, last = State(draft), journal.last_seq()
        while state.seq < last:
            for record in journal.records(state.seq, CATCH_UP_RECORDS):
                state.replay(record)
            draft.append(state.cut())
            draft.flush()
            state.synced(state.seq)
    sync(file)


def checkpoint(file: Path) -> None:
    """Does the part of `catch_up` that takes memory, so that a child process can spare the Host."""
    with drafting(file, keep=True) as draft:
        _checkpoint(draft)


def _checkpoint(draft: DraftFile) -> None:
    tail = caught_up(Snapshot(draft.txn, draft.trees), None)
    if tail.seq > tail.checkpoint:
        write_checkpoint(draft, tail.changes(), tail.seq)


def begin_replacement(file: Path, folder: Path) -> None:
    """`file` is synced. The caller is the journal's only writer, and holds `alone`."""
    file.replace(folder / NEXT_FILE)


def finish_replacement(folder: Path) -> None:
    """The caller holds `alone`."""
    sync(folder)
    (folder / LOCK_FILE).unlink(missing_ok=True)
    (folder / NEXT_FILE).replace(folder / DATA_FILE)
    # A lock file with no journal beside it is how a start knows that one has been removed.
    (folder / LOCK_FILE).touch(mode=0o600)
    sync(folder)


def finish_after_a_kill(folder: Path) -> None:
    if (folder / NEXT_FILE).exists():
        with alone(folder, wait_seconds=inf):
            finish_replacement(folder)
