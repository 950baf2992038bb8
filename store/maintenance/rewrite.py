"""Writing a journal anew: a copy, a compaction and a rebuild. Each is safe to kill."""

import shutil
from collections.abc import Callable
from pathlib import Path

import lmdb

from ...core.errors import Damage, Mistake
from ..draft_file import drafting, put_in_place, sync
from ..environment import DATA_FILE
from ..journal import LOCK_FILE, Store, journal_folder, require_journal
from ..lock import alone, owning
from ..page_checks import END_KEY, check_last_commit, check_pages
from ..replay import BATCH_BYTES, Replay
from ..snapshot import CHECKPOINT_KEY, Snapshot
from .child_process import Position, Report, no_report, run_in_child
from .verify import Finding, count_facts, verify

# Roughly how many bytes LMDB adds to each entry.
ENTRY_BYTES = 64
DRAFT_FOLDER = "draft"


def copy(folder: Path, target: Path, report: Report = no_report) -> int:
    """Put one moment of a journal in an empty folder, verified. Gives the count of its Facts.

    LMDB's own copy takes whole pages, and with them the erased text in their unused space.
    This one takes keys and values alone.
    """
    require_journal(folder)
    file = target / DATA_FILE
    try:
        run_in_child(
            lambda position: _copy(folder, file, position), lambda n, of: report(n, 4 * of)
        )
        found = verify(target, lambda n, of: report(of + 3 * n, 4 * of))
    finally:
        (target / LOCK_FILE).unlink(missing_ok=True)
    if isinstance(found, Finding):
        raise Damage(found.where, found.what)
    sync(file, target)
    return found


def _copy(folder: Path, file: Path, position: Position) -> None:
    with Store(folder, in_child=True) as store, drafting(file) as draft, store.snapshot() as reader:
        check_pages(folder / DATA_FILE)
        position.total = sum(reader.txn.stat(tree)["entries"] for tree in reader.trees)
        draft.txn.drop(draft.trees.meta, delete=False)
        for tree, new_tree in zip(reader.trees, draft.trees, strict=True):
            count = size_bytes = 0
            for key, value in reader.txn.cursor(tree):
                try:
                    is_in_order = draft.txn.put(key, value, append=True, db=new_tree)
                except lmdb.BadValsizeError:
                    is_in_order = False
                if not is_in_order:
                    raise Damage(DATA_FILE, "a key is garbled")
                count, size_bytes = count + 1, size_bytes + len(value) + ENTRY_BYTES
                if size_bytes > BATCH_BYTES:
                    draft.flush()
                    position.step(count)
                    count = size_bytes = 0
        for key in (END_KEY, CHECKPOINT_KEY):
            if seq := reader.txn.get(key):
                draft.txn.put(key, seq)


def compact(home: Path, report: Report = no_report) -> int:
    """Leave no byte of erased text in the file. Gives the count of its Facts."""
    return _replace(home, lambda folder, target: copy(folder, target, report))


def rebuild(home: Path, report: Report = no_report) -> int:
    """Remake the rows and indexes from the Facts. Gives their count."""

    def make(folder: Path, target: Path) -> int:
        try:
            return run_in_child(
                lambda position: _rebuild(folder, target / DATA_FILE, position), report
            )
        except Damage as damage:
            raise Mistake(
                f"the Facts are damaged at {damage.where}: {damage.what}. Nothing can be rebuilt"
                " from them, and nothing was changed. Restore a backup with `wakeful restore`."
            ) from None

    return _replace(home, make)


def _rebuild(folder: Path, file: Path, position: Position) -> int:
    position.seq = 1
    with Store(folder, in_child=True) as store, drafting(file) as draft:
        position.total = count_facts(store)
        replay = Replay(draft, position, keeps_text=True)
        with replay.until(store, Snapshot.last_seq) as reader:
            replay.finish(reader)
            check_last_commit(folder / DATA_FILE)
        return draft.last_seq()


def _replace(home: Path, make: Callable[[Path, Path], int]) -> int:
    folder = journal_folder(home)
    require_journal(folder)
    target = folder / DRAFT_FOLDER
    with owning(home):
        # Check for readers before the work too, so that it is not done in vain.
        with alone(folder):
            shutil.rmtree(target, ignore_errors=True)
        target.mkdir(mode=0o700)
        try:
            facts = make(folder, target)
            with alone(folder):
                put_in_place(target / DATA_FILE, folder)
        finally:
            shutil.rmtree(target)
    return facts
