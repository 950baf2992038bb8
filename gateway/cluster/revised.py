"""Carries each revision that an owner approved to the other Hosts, as the file that it wrote.

The files are the owner's. So a Host replaces one only if it is a version that the leader has had,
and only once, and a file that the owner then edits on the leader is no longer carried.
"""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from msgspec import DecodeError, Struct, json

from ...core.errors import Refusal
from ...store.postgres.blobs import Blobs
from ...tools import atomic_files

log = logging.getLogger(__name__)

BLOB = "revised"


class CarriedFile(Struct, frozen=True):
    # This is new whenever `data` changes.
    mark: str
    # None if the file was removed.
    data: bytes | None
    # The digests of the versions that `data` replaces.
    earlier: frozenset[str]
    # While this is set the leader's file may differ from `data`, though no owner has edited it.
    is_being_written: bool


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _digest(data: bytes | None) -> str:
    return "" if data is None else sha256(data).hexdigest()


class RevisedFiles:
    """One thread uses it at a time."""

    def __init__(self, home: Path, blobs: Blobs) -> None:
        self._home, self._blobs = home, blobs
        self._stored, self._files = b"", dict[str, CarriedFile]()
        # The mark of each file that this Host has already dealt with.
        self._marks_file, self._marks = home / "data" / "revised.json", dict[str, str]()
        with suppress(OSError, DecodeError):
            self._marks = json.decode(self._marks_file.read_bytes(), type=dict[str, str])
        # Why each file that is owed here cannot be written.
        self.failing: dict[str, str] = {}

    def write(self, epoch: int, path: Path, write: Callable[[], None]) -> None:
        """On the leader, runs `write`. It is safe to repeat, after a kill too."""
        name = str(path.relative_to(self._home))
        self._fetch()
        self._publish(epoch, name, is_being_written=True)
        try:
            write()
        finally:
            self._publish(epoch, name, is_being_written=False)

    def _publish(self, epoch: int, name: str, is_being_written: bool) -> None:
        data, old = _read(self._home / name), self._files.get(name)
        mark = old.mark if old and old.data == data else secrets.token_hex(8)
        earlier = old.earlier if old else frozenset()
        file = CarriedFile(mark, data, earlier | {_digest(data)}, is_being_written)
        self._store(epoch, self._files | {name: file})
        self._remember(self._marks | {name: mark})

    def take_up(self) -> bool:
        """Writes what is new, and says whether the home must be loaded again."""
        self._fetch()
        marks, failing, is_new = {}, {}, False
        for name, file in self._files.items():
            try:
                if self._marks.get(name) != file.mark:
                    is_new |= self._take_up(name, file)
                marks[name] = file.mark
            except (OSError, ValueError) as error:
                failing[name] = atomic_files.why(error)
                if name not in self.failing:
                    log.warning("an approved change is not in %s: %s", name, failing[name])
        self.failing = failing
        self._remember(marks)
        return is_new

    def _take_up(self, name: str, file: CarriedFile) -> bool:
        if not name.startswith("bots/") or ".." in name.split("/"):
            raise ValueError("its name leads out of bots/")
        ours = _read(self._home / name)
        if _digest(ours) not in file.earlier:
            log.warning("an approved change is not in %s, since it was edited on this Host", name)
            return False
        # If the Hosts share the folder, the leader has already written it.
        if ours != file.data:
            atomic_files.rewrite(self._home / name, file.data)
        return True

    def drop_edited(self, epoch: int) -> None:
        """On the leader, after `take_up`. A new Host must not get back what the owner undid."""
        kept = {
            name: file
            for name, file in self._files.items()
            if file.is_being_written
            or name in self.failing
            or _read(self._home / name) == file.data
        }
        if len(kept) < len(self._files):
            self._store(epoch, kept)

    def _fetch(self) -> None:
        if (stored := self._blobs.changed_from(BLOB, self._stored)) is not None:
            self._stored, self._files = stored, json.decode(stored, type=dict[str, CarriedFile])

    def _store(self, epoch: int, files: dict[str, CarriedFile]) -> None:
        stored = json.encode(files)
        if not self._blobs.put_as_leader(epoch, BLOB, stored):
            raise Refusal("unavailable", "this Host no longer leads")
        self._stored, self._files = stored, files

    def _remember(self, marks: dict[str, str]) -> None:
        if marks != self._marks:
            self._marks = marks
            # Without it, the next start only looks at the files again.
            with suppress(OSError):
                atomic_files.replace(self._marks_file, json.encode(marks))
