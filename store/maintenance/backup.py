"""Backing up a home while its Host runs, and restoring it."""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from ... import __version__
from ...config.home import load_home
from ...core.approvals.rules import awaits_person
from ...core.bots.facts import PauseSet
from ...core.channels.cursors import CURSORS
from ...core.channels.read_marks import MARKS
from ...core.errors import Mistake
from ...core.kernel.record import Record
from ...core.kernel.state import State
from ...core.kernel.vocabulary import OWNER
from ...core.lifecycle.rows import host_row
from ...core.merge_requests.rows import MERGE_REQUESTS
from ...core.outbox.rows import DELIVERIES
from ...core.schedules.rows import SCHEDULES
from ...core.subjects import REGISTRY
from ...core.turns.tables import TURNS
from ...core.watches.rows import WATCHES
from ...syncing import sync
from ..environment import DATA_FILE, LOCK_FILE
from ..journal import DiskFull, Store, journal_folder, require_journal
from . import rewrite
from .child_process import Report, no_report
from .folders import FOLDER, Copier, assembling, digest_of
from .verify import Finding, verify

MANIFEST = "backup.json"
# What people write. Links in these are followed, as when the files live in a repository.
SETTINGS = ("wakeful.yaml", "wakeful.yml", "bots", "profiles", "prompts", "flows", "skills")
# What bots write. A clone is there until its work is merged.
WORK = ("memory", "clones", "workspaces", "data/outputs")
JOURNAL = "data/journal"
# These belong to one run of the Host, so they are neither copied nor reported as left out.
PASSING = ("data/host.lock", "data/url", "data/mcp", "data/reserve")


class Manifest(Struct, frozen=True):
    version: str
    made_at: datetime
    facts: int
    left_out: list[str]
    entries: dict[str, str]
    # The records whose text was damaged in the journal, and so is not in the backup.
    lost: list[int] = []


def backup(home: Path, target: Path, report: Report = no_report) -> Manifest:
    require_journal(journal_folder(home))
    workspaces = _workspaces_in(home)
    for part in (*SETTINGS, *WORK, *workspaces, JOURNAL):
        if target.resolve().is_relative_to((home / part).resolve()):
            raise Mistake(f"{target} is inside {home / part}, which is copied; name another folder")
    taken = f"{target} is not an empty folder; name a new one for each backup"
    with assembling(target, MANIFEST.__eq__, taken) as staging:
        made_at = datetime.now(UTC)
        (staging / "data").mkdir(mode=0o700)
        (staging / JOURNAL).mkdir(mode=0o700)
        # The journal is copied first, so that every file which it names already exists.
        facts, lost = rewrite.copy(journal_folder(home), staging / JOURNAL, report)
        copier = Copier(home, staging)
        for part in (*SETTINGS, *WORK):
            copier.copy(part, follow=True, follow_within=part in SETTINGS)
        for part in workspaces:
            copier.copy(part, follow=False, follow_within=False)
        file = f"{JOURNAL}/{DATA_FILE}"
        entries = {
            "data": FOLDER,
            JOURNAL: FOLDER,
            file: digest_of(staging / file),
        } | copier.entries
        left_out = [*_left_out(home, target, entries), *copier.skipped]
        manifest = Manifest(__version__, made_at, facts, left_out, entries, lost)
        (staging / MANIFEST).touch(mode=0o600)
        # The standard encoder takes a file's name that is not UTF-8.
        (staging / MANIFEST).write_text(json.dumps(msgspec.to_builtins(manifest), indent=1))
        sync(staging / "data", staging / MANIFEST)
    return manifest


def _workspaces_in(home: Path) -> list[str]:
    """The workspaces that profiles put elsewhere in the home than `workspaces/`."""
    try:
        profiles = load_home(home).profiles.values()
    except Mistake:
        return []  # A bad edit must not stop a backup, which names what it leaves out.
    root = home.resolve()
    paths = {Path(profile.workspace).resolve() for profile in profiles}
    return sorted(str(path.relative_to(root)) for path in paths if root in path.parents)


def _left_out(home: Path, target: Path, entries: dict[str, str]) -> list[str]:
    names = [*os.listdir(home), *(f"data/{name}" for name in os.listdir(home / "data"))]
    known = {*SETTINGS, *WORK, *PASSING}
    return sorted(
        name
        for name in names
        if not (name in known or name in entries or target.is_relative_to(home / name))
    )


def restore(source: Path, home: Path, report: Report = no_report) -> Manifest:
    """Restores a backup, paused if it has open work, which may have been done since."""
    manifest = _manifest_in(source)
    taken = f"{home} is not empty, and a home is never overwritten; move it, or give another --home"
    if home.resolve().is_relative_to(source.resolve()):
        raise Mistake(f"{home} is inside the backup; give another --home")
    # wakeful.yaml moves in last, so that a half-restored folder is never taken for a home.
    with assembling(home, lambda name: name.startswith("wakeful."), taken) as staging:
        copier = Copier(source, staging, manifest.entries.__contains__)
        for name in os.listdir(source):
            copier.copy(name, follow=False, follow_within=False)
        for path, held in manifest.entries.items():
            if copier.entries.get(path) != held:
                how = "has changed" if path in copier.entries else "is missing"
                raise Mistake(f"the backup is damaged: {source / path} {how}. Use another backup.")
        found = verify(journal_folder(staging), report)
        if isinstance(found, Finding):
            raise Mistake(f"the backup's journal is damaged at {found.where}: {found.what}")
        try:
            _pause(journal_folder(staging))
        except DiskFull:
            raise Mistake(f"there is no room for {home}; free some and try again") from None
        (journal_folder(staging) / LOCK_FILE).unlink()
    return manifest


def _pause(folder: Path) -> None:
    with Store(folder, writable=True) as store:
        state = State(store, REGISTRY.tables.values())
        if _goes_on_by_itself(state) and not host_row(state).paused:
            state.apply(Record(state.seq + 1, time.time(), 0, PauseSet("", True, OWNER), ""))
            store.append(state.cut())


def _goes_on_by_itself(state: State) -> bool:
    """Whether a Host would start work unasked, such as reading a channel's missed messages."""
    return (
        any(bot_agenda.can_wake for bot_agenda in state.agenda.by_bot.values())
        or any(not awaits_person(state, turn) for turn in state.live(TURNS))
        or any(state.memory[table] for table in (SCHEDULES, WATCHES, DELIVERIES, MERGE_REQUESTS))
        or any(state.memory[table] for table in (MARKS, CURSORS))
    )


def is_paused(home: Path) -> bool:
    with Store(journal_folder(home)) as store:
        return host_row(store).paused


def _manifest_in(source: Path) -> Manifest:
    try:
        return msgspec.convert(json.loads((source / MANIFEST).read_bytes()), Manifest)
    except (FileNotFoundError, NotADirectoryError):
        raise Mistake(
            f"{source} is not a backup, or one that was never finished: it has no {MANIFEST}"
        ) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Mistake(f"the backup is damaged: its {MANIFEST} cannot be read ({error})") from None
