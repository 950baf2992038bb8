import os
import resource
import signal
from contextlib import contextmanager
from itertools import count
from typing import Literal

import pytest
from msgspec import defstruct, msgpack
from support.durable_rig import garble, tampering
from support.fixture_journals import describe, unpack_home
from support.journals import output

from wakeful.core.approvals.rows import APPROVALS
from wakeful.core.bots.facts import PauseSet
from wakeful.core.errors import Damage, Mistake
from wakeful.core.kernel.record import Record
from wakeful.core.kernel.row import Row
from wakeful.core.kernel.state import State
from wakeful.core.kernel.table import Table
from wakeful.core.lifecycle.facts import HostStarted
from wakeful.core.lifecycle.rows import host_row
from wakeful.core.subjects import REGISTRY
from wakeful.store import formats, stamps, upgrade
from wakeful.store.codec import decode_record, encode_record, seq_key
from wakeful.store.draft_file import DraftFile
from wakeful.store.journal import Store, journal_folder
from wakeful.store.maintenance import backup, rewrite
from wakeful.store.maintenance.verify import verify

CURRENT_STAMPS = {b"format": b"%d" % formats.FORMAT_VERSION, b"rows": stamps.ROWS_VERSION}


@pytest.fixture
def home(tmp_path):
    return unpack_home(1, "home", tmp_path)


@pytest.fixture
def folder(home):
    return journal_folder(home)


def stored(folder, tree):
    with Store(folder, in_child=True) as store, store.snapshot() as reader:
        return dict(reader.txn.cursor(getattr(reader.trees, tree)))


def read(folder, writable=False):
    with Store(folder, writable) as store:
        return describe(store)


def pause(store):
    state = State(store)
    state.apply(Record(state.seq + 1, 1.0, 0, PauseSet("", True, "owner")))
    store.append(state.cut())


def test_an_upgrade_stamps_the_journal_and_rewrites_no_record(folder):
    facts = stored(folder, "facts")
    assert stored(folder, "meta") == {b"format": b"1"}
    found = read(folder, writable=True)
    assert (stored(folder, "meta"), stored(folder, "facts")) == (CURRENT_STAMPS, facts)
    assert [fact["text"] for fact in found["facts"] if fact["erased"]][:1] == [""]
    assert verify(folder) == len(facts)
    assert sorted(os.listdir(folder)) == ["data.mdb", "lock.mdb"]


def test_an_earlier_format_is_stamped_even_if_its_rows_are_current(journal):
    with tampering(journal.folder) as (txn, trees):
        txn.put(b"format", b"1", db=trees.meta)
    Store(journal.folder, writable=True).close()
    assert stored(journal.folder, "meta") == CURRENT_STAMPS


def test_rows_of_another_version_are_never_read(journal):
    described = read(journal.folder)
    with tampering(journal.folder) as (txn, trees):
        txn.put(b"rows", b"another", db=trees.meta)
        txn.put(b"gone\0row", b"of a table that is no more", db=trees.rows)
        txn.drop(trees.index, delete=False)
        for key, _ in list(txn.cursor(trees.live)):
            txn.put(key, b"another shape", db=trees.live)
    assert verify(journal.folder) == len(journal.disk.facts)
    assert read(journal.folder) == described
    assert read(journal.folder, writable=True) == described
    assert verify(journal.folder) == len(journal.disk.facts)


def test_current_rows_are_not_made_again(journal, monkeypatch):
    monkeypatch.setattr(upgrade, "_scratch", None)
    assert read(journal.folder) == read(journal.folder, writable=True)


@pytest.mark.parametrize("words", ["usage", "journal state", "journal log", "journal verify"])
def test_a_reader_answers_as_after_the_upgrade_and_changes_nothing(home, folder, words):
    before = (folder / "data.mdb").read_bytes()
    answer = output(home, *words.split())
    assert (folder / "data.mdb").read_bytes() == before
    Store(folder, writable=True).close()
    assert output(home, *words.split()) == answer


def test_a_reader_follows_a_journal_through_its_upgrade(folder):
    waiting, opened = os.pipe()
    if not (pid := os.fork()):
        try:
            os.read(waiting, 1)
            with Store(folder, writable=True) as store:
                pause(store)
        finally:
            os._exit(0)
    with Store(folder) as reader, open(waiting), open(opened, "wb", buffering=0) as go:
        was_paused = host_row(reader).paused
        go.write(b"!")
        os.waitpid(pid, 0)
        assert (was_paused, host_row(reader).paused) == (False, True)
        assert len(reader.live_rows(APPROVALS)) == 1


def test_a_reader_stops_when_another_version_takes_the_rows_over(journal, monkeypatch):
    with Store(journal.folder) as reader:
        monkeypatch.setattr(stamps, "ROWS_VERSION", b"another")
        with pytest.raises(Mistake, match="run the command again"):
            host_row(reader)


def test_a_backup_and_a_compaction_keep_the_format_that_they_find(home, folder, tmp_path):
    expected = read(folder)
    backup.backup(home, tmp_path / "copy")
    rewrite.compact(home)
    for it in (folder, journal_folder(tmp_path / "copy")):
        assert stored(it, "meta") == {b"format": b"1"}
    backup.restore(tmp_path / "copy", tmp_path / "new")
    assert read(journal_folder(tmp_path / "new")) == read(folder) == expected


def test_a_rebuild_upgrades_too(home, folder):
    expected = read(folder)
    rewrite.rebuild(home)
    assert (stored(folder, "meta"), read(folder)) == (CURRENT_STAMPS, expected)


def test_a_damaged_text_does_not_stop_an_upgrade(folder):
    garble(folder / "data.mdb", "Do the job.")
    with Store(folder, writable=True) as store:
        assert len(store.live_rows(APPROVALS)) == 1


def test_a_damaged_fact_stops_an_upgrade_before_it_writes(folder):
    garble(folder / "data.mdb", "host_stopped")
    before = (folder / "data.mdb").read_bytes()
    with pytest.raises(Damage, match="does not match its checksum"):
        Store(folder, writable=True)
    assert (folder / "data.mdb").read_bytes() == before


def test_an_upgrade_that_finds_no_room_says_so_and_can_be_tried_again(folder):
    expected, usual = read(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 10, usual[1]))
    try:
        with pytest.raises(Mistake, match="room"):
            Store(folder, writable=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert stored(folder, "meta") == {b"format": b"1"}
    assert read(folder, writable=True) == expected


def _is_killed_upgrading(folder, number):
    """It dies at that one of the moments before and after each of an upgrade's writes."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    moments, writing, flush, start = count(1), upgrade._writing, DraftFile.flush, DraftFile.__init__

    def moment():
        if next(moments) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def mortal_writing(*arguments):
        with writing(*arguments) as to:
            yield to
            moment()
        moment()

    upgrade._writing = mortal_writing
    DraftFile.flush = lambda draft: (flush(draft), moment())
    DraftFile.__init__ = lambda draft, env: (start(draft, env), moment())[0]
    try:
        Store(folder, writable=True).close()
        os._exit(0)
    finally:
        os._exit(1)


def test_a_kill_at_any_moment_of_an_upgrade_loses_nothing(tmp_path, folder, monkeypatch):
    expected, released = read(folder), [stored(folder, it) for it in ("live", "rows", "index")]
    monkeypatch.setattr(upgrade, "BATCH_RECORDS", 15)
    monkeypatch.setattr(upgrade, "BATCH_ENTRIES", 20)
    for number in count(1):
        folder = journal_folder(unpack_home(1, "home", tmp_path / str(number)))
        if not _is_killed_upgrading(folder, number):
            break
        # The first release opens whatever still says format 1.
        if stored(folder, "meta")[b"format"] == b"1":
            assert [stored(folder, it) for it in ("live", "rows", "index")] == released
        assert verify(folder) == len(expected["facts"])
        assert read(folder) == expected
        assert read(folder, writable=True) == expected
        assert stored(folder, "meta") == CURRENT_STAMPS
        assert sorted(os.listdir(folder)) == ["data.mdb", "lock.mdb"]
    assert number > 12


def test_an_old_record_is_upcast_once_and_a_new_one_never(folder, monkeypatch):
    value = stored(folder, "facts")[seq_key(1)]
    assert msgpack.decode(value[12:])[3:] == [["host_started", "0.1.0", False]]
    steps = {"host_started": lambda fact: [fact[0], f"v{fact[1]}", fact[2]]}
    monkeypatch.setitem(formats.UPCASTS, 1, steps)
    record = decode_record(1, value)
    assert record.fact == HostStarted("v0.1.0", False)
    # Erasing a text writes its record again.
    assert decode_record(1, encode_record(record)) == record


def test_every_earlier_format_has_its_upcasts():
    assert list(formats.UPCASTS) == list(range(1, formats.FORMAT_VERSION))


def test_the_rows_version_follows_what_is_stored_and_not_the_names_of_classes(monkeypatch):
    def version(*fields, table="thing", row="Thing", inner=(("a", int),)):
        fields = [("part", tuple[defstruct(f"{row}Part", inner), ...]), *fields]
        made = defstruct(row, fields, bases=(Row,), module=row.lower(), frozen=True)
        return stamps.rows_version([*REGISTRY.tables.values(), Table(table, made)])

    assert version() == version(row="Renamed")
    assert version(("n", int | None)) == version(("n", None | int))
    versions = [
        stamps.ROWS_VERSION,
        version(),
        version(table="other"),
        version(inner=(("a", int), ("b", int, 0))),
        version(("n", int, 0)),
        version(("n", int, 1)),
        version(("n", float, 0)),
        version(("m", int, 0)),
        version(("n", Literal["a"])),
        version(("n", Literal["a", "b"])),
    ]
    monkeypatch.setattr(stamps, "ROWS_REVISION", stamps.ROWS_REVISION + 1)
    assert len({*versions, version()}) == len(versions) + 1
