"""A new journal file while it is written. No one else reads it, and it is synced once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lmdb

from ..core.kernel.record import Commit
from ..syncing import sync
from .changes import Changes
from .environment import DATA_FILE, explained, open_environment
from .snapshot import Snapshot, Trees
from .stamps import stamp_format, stamp_rows
from .writing import write_checkpoint, write_facts


class DraftFile(Snapshot):
    """One write transaction after another: `flush` bounds the memory that they hold."""

    def __init__(self, env: lmdb.Environment) -> None:
        self.env = env
        txn = env.begin(write=True)
        super().__init__(txn, Trees(*(env.open_db(name.encode(), txn) for name in Trees._fields)))
        stamp_format(self)
        stamp_rows(self)

    def append(self, commit: Commit) -> None:
        if commit.records:
            write_facts(self, commit)
            write_checkpoint(self, Changes().with_commit(commit), commit.records[-1].seq)

    def flush(self) -> None:
        self.txn.commit()
        self.txn = self.rows_txn = self.env.begin(write=True)


@contextmanager
def drafting(file: Path, keep: bool = False) -> Iterator[DraftFile]:
    """Gives an empty draft, or with `keep` goes on with one. Call `sync` on it afterwards."""
    if keep:
        file.stat()
    else:
        file.unlink(missing_ok=True)
    with open_environment(file, writable=True, is_draft=True) as env:
        try:
            draft = DraftFile(env)
            yield draft
            draft.txn.commit()
        except lmdb.Error as error:
            file.unlink(missing_ok=True)
            raise explained(error, f"written to {file.parent} (has it room?)") from None


def put_in_place(file: Path, folder: Path) -> None:
    """Makes the first file of a journal. `replacement.py` replaces one that may be in use."""
    sync(file)
    file.replace(folder / DATA_FILE)
    sync(folder)
