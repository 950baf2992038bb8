"""Scheduled backups. Their folders' names are all the state that the schedule has."""

import asyncio
import logging
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ...actors.system import ActorSystem
from ...config.paths import absolute
from ...core.kernel.times import moment
from ...core.settings.home import Home
from ...core.settings.setup import digest_of
from ...core.settings.upkeep import Backups
from ...syncing import sync
from .compaction import ERASURE_WAIT_SECONDS, erasure_age
from .copying import copy_in_child

log = logging.getLogger(__name__)

# A backup in the home that holds erased text goes by now, even if no newer one could be made.
ERASURE_LIMIT_SECONDS = 20 * 3600
_TIME = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"wakeful-(\w+)-(\d+)-(\d{8}T\d{6}Z)-seq(\d+)")
_PASSING = ".unfinished-"


class Backup(NamedTuple):
    # They are ordered by number and not by time, since a clock can be wrong.
    number: int
    made_at: float
    facts: int
    path: Path


def folder_for(home: Home) -> Path:
    return Path(absolute(home.path, (home.settings.backups or Backups()).folder))


class BackupSchedule:
    """The backups of a home, as its settings stand at one moment."""

    def __init__(self, actors: ActorSystem) -> None:
        self._actors, self._home = actors, actors.setup.home
        self._settings = self._home.settings.backups
        self._folder = folder_for(self._home)
        root = self._home.path.resolve()
        self._is_in_home = self._folder.resolve().is_relative_to(root)
        # Homes may share a folder, and each rotates only its own backups.
        self._tag = "home" if self._is_in_home else digest_of(bytes(root))[:8]
        self._passing = self._folder / f"{_PASSING}{self._tag}"

    def _made(self, folder: Path, tag: str) -> list[Backup]:
        found = []
        for path in folder.iterdir() if folder.is_dir() else ():
            if (name := _NAME.fullmatch(path.name)) and name[1] == tag:
                made_at = datetime.strptime(name[3], _TIME).replace(tzinfo=UTC).timestamp()
                found.append(Backup(int(name[2]), made_at, int(name[4]), path))
        return sorted(found)

    def _erasure_age(self, backup: Backup) -> float:
        return erasure_age(self._actors.store, backup.facts, self._actors.now()) or 0

    def is_due(self) -> bool:
        if not self._settings:
            return False
        if not (made := self._made(self._folder, self._tag)):
            return True
        if self._is_in_home and self._erasure_age(made[-1]) >= ERASURE_WAIT_SECONDS:
            return True
        return abs(self._actors.now() - made[-1].made_at) >= self._settings.every_seconds

    async def make(self) -> None:
        """Older backups go only once the new one is whole."""
        assert self._settings
        now = self._actors.now()
        made = await asyncio.to_thread(self._prepare)
        try:
            copied = await copy_in_child("backup", self._home.path, self._passing)
            number = made[-1].number + 1 if made else 1
            name = f"wakeful-{self._tag}-{number:06}-{moment(now):{_TIME}}-seq{copied.facts}"
            await asyncio.to_thread(self._name, name)
        finally:
            await asyncio.to_thread(shutil.rmtree, self._passing, ignore_errors=True)
        log.info("backed up to %s", self._folder / name)
        self._actors.store.damaged.update(copied.lost)
        for old in made[::-1][self._settings.keep - 1 :]:
            await asyncio.to_thread(_remove, old.path, self._passing)

    def _prepare(self) -> list[Backup]:
        # Its parent is not made, since that may be a disk which is not mounted.
        self._folder.mkdir(mode=0o700, parents=self._is_in_home, exist_ok=True)
        shutil.rmtree(self._passing, ignore_errors=True)
        return self._made(self._folder, self._tag)

    def _name(self, name: str) -> None:
        self._passing.rename(self._folder / name)
        sync(self._folder)

    def remove_erased(self) -> None:
        """Removes the backups in the home that hold erased text, also if the schedule has ended."""
        default = self._home.path / Backups().folder
        for folder in {default, self._folder if self._is_in_home else default}:
            if not folder.resolve().is_relative_to(self._home.path.resolve()):
                continue
            passing, made = folder / f"{_PASSING}home", self._made(folder, "home")
            shutil.rmtree(passing, ignore_errors=True)
            for backup in made:
                limit = ERASURE_LIMIT_SECONDS if backup is made[-1] else ERASURE_WAIT_SECONDS
                if self._erasure_age(backup) >= limit:
                    _remove(backup.path, passing)
                    log.info("removed the backup %s, which held erased text", backup.path)


def _remove(backup: Path, passing: Path) -> None:
    """Rename the backup and then delete it, so that a kill leaves no half under its name."""
    shutil.rmtree(backup.rename(passing))
