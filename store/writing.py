"""Writing a commit into an LMDB transaction."""

from itertools import repeat

from msgspec.structs import replace

from ..core.errors import Damage
from ..core.kernel.record import Commit, index_changes
from .changes import Changes
from .codec import encode_record, encode_row, index_key, row_key, seq_key
from .page_checks import END_KEY
from .snapshot import CHECKPOINT_KEY, Snapshot


def write_facts(to: Snapshot, commit: Commit, encoded: list[bytes] | None = None) -> None:
    """`encoded` has the records' bytes, if the caller has already made them."""
    put, facts = to.txn.put, to.trees.facts
    expected, cursor = commit.records[0].seq - 1, to.txn.cursor(facts)
    last = int.from_bytes(cursor.key()) if cursor.last() else 0
    if last != expected:
        raise Damage(f"seq {last}", f"it should end at seq {expected}; has it another writer?")
    keys = map(seq_key, range(expected + 1, commit.records[-1].seq + 1))
    values = encoded or list(map(encode_record, commit.records))
    cursor.putmulti(zip(keys, values, strict=True), append=True)
    put(END_KEY, seq_key(commit.records[-1].seq))
    for seq in commit.erasures:
        erased = replace(to.record_without_text(seq), erased=True)
        put(seq_key(seq), encode_record(erased), db=facts)


def write_checkpoint(to: Snapshot, changes: Changes, seq: int) -> None:
    """`changes` has all that followed from the Facts between the last checkpoint and `seq`."""
    to.txn.put(CHECKPOINT_KEY, seq_key(seq) * 2)
    delete, (_, live, rows, index, _) = to.txn.delete, to.trees
    entries = changes.links.copy()
    live_rows, other_rows = list[tuple[bytes, bytes]](), list[tuple[bytes, bytes]]()
    for table, changed in changes.rows.items():
        for key, new in changed.items():
            old = changes.before.get((table, key))
            name, is_live = row_key(table, key), table.live(new)
            (live_rows if is_live else other_rows).append((name, encode_row(name, new)))
            if old is not None and table.live(old) != is_live:
                delete(name, db=rows if is_live else live)
            for listing, joins in index_changes(table, old, new):
                if joins:
                    entries.append(index_key(listing, new.id))
                else:
                    delete(index_key(listing, new.id), db=index)
    # Keys are sorted, so that each put lands on the same page as the one before.
    to.txn.cursor(live).putmulti(sorted(live_rows))
    to.txn.cursor(rows).putmulti(sorted(other_rows))
    to.txn.cursor(index).putmulti(zip(sorted(entries), repeat(b"")))
