"""Whether a journal is whole: its Facts, what follows from them, and LMDB's own pages."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import lmdb.verify
from lmdb.verify import VerifyError

from ...core.errors import Damage
from ...core.subjects import REGISTRY
from ..codec import decode_row
from ..draft_file import drafting
from ..environment import DATA_FILE
from ..journal import Store, require_journal
from ..page_checks import check_pages
from ..snapshot import Snapshot
from ..stamps import has_current_rows
from .child_process import STEP_CPU_SECONDS, Position, Report, no_report, run_in_child
from .replay import Replay

STEP_ENTRIES = 50_000
# Far more than LMDB's page walker needs, which takes no steps of its own.
WALK_CPU_SECONDS_PER_BYTE = 1e-6
LIVE_TRIES = 3

Entry = tuple[bytes, bytes]


class Finding(NamedTuple):
    where: str
    what: str
    # Whether every Fact could be read, so that `repair` mends it.
    facts_are_whole: bool = False

    @property
    def seq(self) -> int | None:
        """The `seq` of the first bad record, or of the Fact that made the bad row or entry."""
        _, found, rest = self.where.rpartition("seq ")
        return int(rest) if found and rest.isdigit() else None


def verify(folder: Path, report: Report = no_report) -> int | Finding:
    """The count of its Facts if it is whole. Nothing of the journal is written."""
    require_journal(folder)
    with tempfile.TemporaryDirectory(prefix="wakeful-verify-") as scratch:
        try:
            return run_in_child(
                lambda position: _verify(folder, Path(scratch) / "draft", position), report
            )
        except Damage as damage:
            return Finding(damage.where, damage.what + _truncation(folder, damage))


def _truncation(folder: Path, damage: Damage) -> str:
    try:
        check_pages(folder / DATA_FILE)
    except Damage as cause:
        return "" if cause.what == damage.what else f" ({cause.what})"
    return ""


def _verify(folder: Path, scratch: Path, position: Position) -> int | Finding:
    position.seq = 1
    with Store(folder, in_child=True) as store, drafting(scratch) as draft:
        # The open file is unlinked, so that a kill leaves nothing large behind.
        scratch.unlink()
        position.total = 2 * count_facts(store)
        replay = Replay(draft, position, keeps_text=False)
        with replay.until(store, _checkpoint) as reader:
            finding = _finding_of(lambda: _compare(reader, draft, position))
            # Damage to the Facts comes first, since nothing can be rebuilt from them.
            replay.finish(reader)
            check_pages(folder / DATA_FILE)
            finding = _damaged_texts(sorted(store.damaged)) or finding
            return finding or _finding_of(lambda: _walk_pages(store, position)) or draft.last_seq()


def _damaged_texts(seqs: list[int]) -> Finding | None:
    if not seqs:
        return None
    others = f", nor do {len(seqs) - 1:,} more" if seqs[1:] else ""
    what = f"the text does not match its checksum{others}"
    return Finding(f"seq {seqs[0]}", what, facts_are_whole=True)


def _checkpoint(reader: Snapshot) -> int:
    try:
        return reader.checkpoint()
    except Damage:
        return reader.last_seq()  # `_compare` reports it.


def _finding_of(check: Callable[[], None]) -> Finding | None:
    try:
        check()
    except Damage as damage:
        return Finding(damage.where, damage.what, facts_are_whole=True)
    return None


def count_facts(store: Store) -> int:
    with store.snapshot() as reader:
        return reader.txn.stat(reader.trees.facts)["entries"]


def _compare(found: Snapshot, due: Snapshot, position: Position) -> None:
    if not has_current_rows(found):
        return  # Another version made them, and this one never reads them.
    found.checkpoint()
    names = "live", "rows", "index"
    total = sum(due.txn.stat(getattr(due.trees, name))["entries"] for name in names)
    for name in names:
        pairs = zip_longest(_entries(found, name), _entries(due, name))
        for count, (entry, due_entry) in enumerate(pairs, 1):
            if entry != due_entry:
                _raise_difference(name == "index", entry, due_entry)
            if not count % STEP_ENTRIES:
                position.step(position.total * STEP_ENTRIES // (2 * total))


def _entries(reader: Snapshot, tree: str) -> Iterator[Entry]:
    try:
        yield from reader.txn.cursor(getattr(reader.trees, tree))
    except (lmdb.Error, MemoryError) as error:
        raise Damage(DATA_FILE, f"a page of its {tree} is garbled ({error})") from None


def _raise_difference(is_index: bool, entry: Entry | None, due: Entry | None) -> None:
    key = min(it[0] for it in (entry, due) if it)
    name, _, id = key.partition(b"\0")
    shown = f"seq {int.from_bytes(id)}" if id.startswith(b"\0") else id.decode(errors="replace")
    where = f"{'index' if is_index else 'row of'} {name.decode(errors='replace')}, {shown}"
    if not entry or entry[0] != key:
        raise Damage(where, "it follows from the Facts, and is missing")
    if not due or due[0] != key:
        raise Damage(where, "it is there, and does not follow from the Facts")
    if is_index or _row(name, entry) != _row(name, due):
        raise Damage(where, "it disagrees with the Facts")


def _row(table: bytes, entry: Entry) -> Any:
    """Decodes a row for comparison, since equal rows can differ as bytes (0 and 0.0)."""
    try:
        return decode_row(REGISTRY.tables[table.decode()], *entry)
    except Damage:
        return None


def _walk_pages(store: Store, position: Position) -> None:
    """Finds what reading does not, such as a page that is both in use and free."""
    file = store.folder / DATA_FILE
    for _ in range(LIVE_TRIES):
        position.step(
            cpu_seconds=STEP_CPU_SECONDS + file.stat().st_size * WALK_CPU_SECONDS_PER_BYTE
        )
        commit = store.env.info()["last_txnid"]
        try:
            problems = lmdb.verify.verify(str(file))  # type: ignore[no-untyped-call]
        except VerifyError as error:
            problems = [str(error)]
        if not problems:
            return
        # The walker takes the file's size and then its head, and a live Host can commit between.
        if store.env.info()["last_txnid"] == commit:
            break
    raise Damage(DATA_FILE, problems[0])
