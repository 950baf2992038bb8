"""Copying folders that bots may be writing in, and making a folder that is whole or not there."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from ...core.errors import Mistake
from ...syncing import sync
from ..lock import opened, try_lock

UNFINISHED = ".unfinished"
FOLDER = "folder"
MAX_DEPTH = 200
CHUNK_BYTES = 1 << 20
_OF_ONE_ENTRY = (errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


def digest_of(file: Path) -> str:
    with file.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


class Copier:
    """Copies from one root to another, for the owner alone, and notes what each entry held."""

    def __init__(
        self, source: Path, target: Path, wanted: Callable[[str], bool] = lambda name: True
    ) -> None:
        self._source = source
        self._target = target
        self._wanted = wanted
        # By path: a file's SHA-256, `folder`, or `link:` and where it leads.
        self.entries: dict[str, str] = {}
        # What a bot made unreadable or too deep. One such file must not cost a whole backup.
        self.skipped: list[str] = []

    def copy(self, name: str, follow: bool, follow_within: bool) -> None:
        """What a bot can write is copied without `follow_within`: its links could lead anywhere."""
        for parent in map(str, reversed(Path(name).parents[:-1])):
            if parent not in self.entries and (self._source / name).exists():
                (self._target / parent).mkdir(mode=0o700, exist_ok=True)
                self.entries[parent] = FOLDER
        with opened(self._source) as root:
            self._entry(root, name, name, follow, follow_within)

    def _entry(self, parent: int, name: str, path: str, follow: bool, within: bool) -> None:
        if path in self.entries or not self._wanted(path):
            return
        try:
            with ExitStack() as held:
                try:
                    mode = os.stat(name, dir_fd=parent, follow_symlinks=follow).st_mode
                    if stat.S_ISLNK(mode):
                        return self._link(os.readlink(name, dir_fd=parent), path)
                    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
                        return
                    flags = os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW)
                    descriptor = os.open(name, flags, dir_fd=parent)
                except FileNotFoundError:
                    return  # It was removed after it was listed, or its link leads nowhere.
                held.callback(os.close, descriptor)
                if stat.S_ISDIR(mode):
                    self._folder(descriptor, path, within)
                else:
                    self._file(descriptor, path, mode)
        except OSError as error:
            if not follow and error.errno in _OF_ONE_ENTRY:
                self.skipped.append(path)
                return
            raise Mistake(f"cannot copy {self._source / path}: {error.strerror}") from None

    def _link(self, leads_to: str, path: str) -> None:
        (self._target / path).symlink_to(leads_to)
        self.entries[path] = f"link:{leads_to}"

    def _folder(self, descriptor: int, path: str, follow: bool) -> None:
        if path.count("/") > MAX_DEPTH:
            raise OSError(errno.ELOOP, f"it is over {MAX_DEPTH} folders deep")
        (self._target / path).mkdir(mode=0o700)
        self.entries[path] = FOLDER
        # Git writes an object before the ref that names it, so this copy has each one it needs.
        for name in sorted(os.listdir(descriptor), key=lambda name: (name == "objects", name)):
            self._entry(descriptor, name, f"{path}/{name}", follow, follow)
        sync(self._target / path)

    def _file(self, descriptor: int, path: str, mode: int) -> None:
        digest, private = hashlib.sha256(), 0o600 | mode & stat.S_IXUSR
        with open(self._target / path, "xb", opener=partial(os.open, mode=private)) as made:
            while chunk := os.read(descriptor, CHUNK_BYTES):
                digest.update(chunk)
                made.write(chunk)
            made.flush()
            os.fsync(made.fileno())
        self.entries[path] = digest.hexdigest()


@contextmanager
def assembling(folder: Path, last: Callable[[str], bool], if_taken: str) -> Iterator[Path]:
    """Gives a place to fill. Its entries then move up into `folder`, the `last` ones last.

    `folder` must be new or empty. It is not itself replaced, as it may be a mount point.
    """
    is_new = not folder.exists()
    if not (is_new or folder.is_dir()):
        raise Mistake(if_taken)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    staging = folder / UNFINISHED
    with opened(folder) as descriptor:
        if not try_lock(descriptor):
            raise Mistake(f"another command is writing {folder}")
        if set(os.listdir(folder)) - {UNFINISHED, "lost+found"}:
            raise Mistake(if_taken)
        folder.chmod(0o700)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(mode=0o700)
        try:
            yield staging
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()
            raise
        for name in sorted(os.listdir(staging), key=last):
            (staging / name).rename(folder / name)
            sync(folder)
        staging.rmdir()
        sync(folder, folder.parent)
