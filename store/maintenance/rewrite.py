"""Writing a journal anew: a copy, a compaction and a rebuild. Each is safe to kill.

Each leaves a damaged text out, marks its record as having lost it, and keeps all the rest.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import lmdb

from ...core.errors import Damage, Mistake
from ...syncing import sync
from ..codec import damaged_text, seq_key, with_text_lost
from ..draft_file import drafting
from ..environment import DATA_FILE, LOCK_FILE
from ..journal import Store, journal_folder, require_journal
from ..lock import alone, owning
from ..page_checks import END_KEY, check_last_commit, check_pages
from ..replacement import begin_replacement, finish_after_a_kill, finish_replacement
from ..snapshot import CHECKPOINT_KEY, COMPACTED_KEY, Snapshot
from .child_process import Position, Report, no_report, run_in_child
from .replay import BATCH_BYTES, Replay
from .verify import Finding, count_facts, verify

# Roughly how many bytes LMDB adds to each entry.
ENTRY_BYTES = 64
DRAFT_FOLDER = "draft"
# Where a rebuild sets aside what is left of each damaged text, until the next compaction.
SET_ASIDE = "data/damaged"
READERS_WAIT_SECONDS = 3


class Rewritten(NamedTuple):
    facts: int
    # The records whose text was damaged, and is not in the new file.
    lost: list[int]


def copy(folder: Path, target: Path, report: Report = no_report) -> Rewritten:
    """Put one moment of a journal in an empty folder, verified.

    LMDB's own copy takes whole pages, and with them the erased text in their unused space.
    This one takes keys and values alone.
    """
    require_journal(folder)
    file = target / DATA_FILE
    try:
        lost = run_in_child(
            lambda position: _copy(folder, file, position), lambda n, of: report(n, 4 * of)
        )
        found = verify(target, lambda n, of: report(of + 3 * n, 4 * of))
    finally:
        (target / LOCK_FILE).unlink(missing_ok=True)
    if isinstance(found, Finding):
        raise Damage(found.where, found.what)
    sync(file, target)
    return Rewritten(found, lost)


def _copy(folder: Path, file: Path, position: Position) -> list[int]:
    lost = []
    with Store(folder, in_child=True) as store, drafting(file) as draft, store.snapshot() as reader:
        check_pages(folder / DATA_FILE)
        position.total = sum(reader.txn.stat(tree)["entries"] for tree in reader.trees)
        draft.txn.drop(draft.trees.meta, delete=False)
        for tree, new_tree in zip(reader.trees, draft.trees, strict=True):
            count = size_bytes = 0
            for key, value in reader.txn.cursor(tree):
                if tree is reader.trees.facts and damaged_text(value) is not None:
                    lost.append(int.from_bytes(key))
                    value = with_text_lost(value)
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
        draft.txn.put(COMPACTED_KEY, seq_key(reader.last_seq()))
    return lost


def compact(home: Path, report: Report = no_report) -> Rewritten:
    """Leave no byte of erased text in the file, with the Host stopped."""

    def make(folder: Path, target: Path) -> Rewritten:
        made = copy(folder, target, report)
        remove_set_aside(home)
        return made

    return _replace(home, make)


def remove_set_aside(home: Path) -> None:
    """Nothing can tell whether a damaged text quotes an erased one, so they all go."""
    if (home / SET_ASIDE).exists():
        shutil.rmtree(home / SET_ASIDE)


def rebuild(home: Path, report: Report = no_report) -> Rewritten:
    """Remake the rows and indexes from the Facts, and set aside each damaged text."""

    def make(folder: Path, target: Path) -> Rewritten:
        try:
            return run_in_child(
                lambda position: _rebuild(folder, target / DATA_FILE, home / SET_ASIDE, position),
                report,
            )
        except Damage as damage:
            raise Mistake(
                f"the Facts are damaged at {damage.where}: {damage.what}. Nothing can be rebuilt"
                " from them, and nothing was changed. Restore a backup with `wakeful restore`."
            ) from None

    return _replace(home, make)


def _rebuild(folder: Path, file: Path, aside: Path, position: Position) -> Rewritten:
    position.seq = 1
    with Store(folder, in_child=True) as store, drafting(file) as draft:
        position.total = count_facts(store)
        replay = Replay(draft, position, keeps_text=True)
        with replay.until(store, Snapshot.last_seq) as reader:
            replay.finish(reader)
            check_last_commit(folder / DATA_FILE)
            for seq in store.damaged:
                _set_aside(aside / f"{seq}.txt", reader.damaged_text(seq) or b"")
        draft.txn.put(COMPACTED_KEY, seq_key(draft.last_seq()))
        return Rewritten(draft.last_seq(), sorted(store.damaged))


def _set_aside(file: Path, text: bytes) -> None:
    file.parent.mkdir(mode=0o700, exist_ok=True)
    file.touch(mode=0o600)
    file.write_bytes(text)
    sync(file, file.parent, file.parent.parent)


@contextmanager
def draft_folder(folder: Path) -> Iterator[Path]:
    """An empty folder beside the journal, for whoever owns the home. It clears what a kill left."""
    drafts = folder / DRAFT_FOLDER
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir(mode=0o700, exist_ok=True)
    try:
        # The name is new, since the child of a killed process may go on writing for a moment.
        yield Path(tempfile.mkdtemp(dir=drafts))
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _replace(home: Path, make: Callable[[Path, Path], Rewritten]) -> Rewritten:
    folder = journal_folder(home)
    require_journal(folder)
    with owning(home), draft_folder(folder) as target:
        finish_after_a_kill(folder)
        # Check for readers before the work too, so that it is not done in vain.
        with alone(folder, READERS_WAIT_SECONDS):
            pass
        made = make(folder, target)
        sync(target / DATA_FILE)
        with alone(folder, READERS_WAIT_SECONDS):
            begin_replacement(target / DATA_FILE, folder)
            finish_replacement(folder)
    return made
