"""Opening a journal whose rows and indexes another version of Wakeful made.

They are made again from the Facts, in a scratch file. A reader reads them there and changes
nothing. The writer copies them into the journal. No record is rewritten.
"""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import lmdb

from ..core.kernel.state import State
from .draft_file import DraftFile, drafting
from .snapshot import CHECKPOINT_KEY, Snapshot, Trees
from .stamps import ROWS_KEY, stamp_format, stamp_rows

log = logging.getLogger(__name__)

# These bound the memory of one transaction.
BATCH_RECORDS = 2000
BATCH_ENTRIES = 50_000
SCRATCH_FILE = "rows.mdb"


@contextmanager
def rebuilt_rows(env: lmdb.Environment, trees: Trees, folder: Path | None) -> Iterator[DraftFile]:
    """A draft with this version's rows, and no text. With no `folder` it is a temporary file."""
    with _scratch(folder) as draft:
        state, is_behind = State(draft), True
        while is_behind:
            with env.begin() as txn:
                reader = Snapshot(txn, trees)
                last = reader.last_seq()
                for seq in range(state.seq + 1, min(last, state.seq + BATCH_RECORDS) + 1):
                    state.replay(reader.record_without_text(seq))
            draft.append(state.cut())
            draft.flush()
            state.synced(state.seq)
            is_behind = state.seq < last
        yield draft


def replace_rows(env: lmdb.Environment, trees: Trees, folder: Path) -> None:
    """Rebuilds the rows in place. They are stamped last, so after a kill it starts again."""
    with env.begin() as txn:
        facts = Snapshot(txn, trees).last_seq()
    log.info("upgrading the journal: making its rows and indexes from %s Facts", f"{facts:,}")
    # Nothing is written until every Fact has been read.
    with rebuilt_rows(env, trees, folder) as draft:
        pairs = [(getattr(draft.trees, it), getattr(trees, it)) for it in ("live", "rows", "index")]
        with _writing(env, trees) as to:
            stamp_format(to)
            to.txn.delete(ROWS_KEY, db=trees.meta)
            for _, tree in pairs:
                to.txn.drop(tree, delete=False)
        for source, tree in pairs:
            entries = iter(draft.txn.cursor(source))
            while batch := list(islice(entries, BATCH_ENTRIES)):
                with _writing(env, trees) as to:
                    to.txn.cursor(tree).putmulti(batch, append=True)
        with _writing(env, trees) as to:
            to.txn.put(CHECKPOINT_KEY, draft.txn.get(CHECKPOINT_KEY, b""))
            stamp_rows(to)


@contextmanager
def _scratch(folder: Path | None) -> Iterator[DraftFile]:
    """Its file has no name once it is open, so that a kill leaves nothing behind."""
    with ExitStack() as held:
        if folder:
            draft = held.enter_context(drafting(folder / SCRATCH_FILE))
            (folder / SCRATCH_FILE).unlink()
        else:
            with tempfile.TemporaryDirectory(prefix="wakeful-rows-") as private:
                draft = held.enter_context(drafting(Path(private) / SCRATCH_FILE))
        yield draft


@contextmanager
def _writing(env: lmdb.Environment, trees: Trees) -> Iterator[Snapshot]:
    with env.begin(write=True) as txn:
        yield Snapshot(txn, trees)
