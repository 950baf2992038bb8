"""The files that the file tools may reach: in the workspace, and never in the home."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...core.errors import Refusal
from ...core.settings.home import Home
from ..base import ONLY_BY_FLOW, Workplace
from ..safe_open import folder_at, open_at, private_folders, real, usable
from ..sandbox.runner import guarded

MAX_FILE_BYTES = 32 << 20


def has_own_workspace(home: Home, bot: str) -> bool:
    """Whether the bot works in the folder that it gets when its profile names none."""
    return Path(home.profiles[bot].workspace) == home.path / "workspaces" / bot


class WorkspacePath:
    """A path that a model gave, checked once and then opened without following any symlink."""

    def __init__(self, place: Workplace, given: str) -> None:
        if "\0" in given:
            raise Refusal("invalid", "a path cannot hold a NUL character")
        self._place = place
        self.root = usable(place.workspace, place.home.path)
        self.path = real(self.root / given)
        if not self.path.is_relative_to(self.root):
            raise Refusal("forbidden", f"{given} is outside the workspace, {self.root}")
        self.name = str(self.path.relative_to(self.root))
        self.private = [p for p in private_folders(place.home.path) if self.root in p.parents]
        if self._within(self.private):
            raise Refusal("forbidden", f"{given} is in the Host's home, which no tool may reach")

    def _within(self, others: list[Path]) -> bool:
        # Case is ignored because some file systems ignore it.
        path = Path(str(self.path).casefold())
        return any(path.is_relative_to(str(other).casefold()) for other in others)

    def open(self) -> int:
        """A descriptor of a regular file or a folder."""
        fd = open_at(self.root, self.path)
        if stat.S_IFMT(os.fstat(fd).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            os.close(fd)
            raise Refusal("invalid", f"{self.name} is not a regular file")
        return fd

    @contextmanager
    def reading(self, only_text: bool = True) -> Iterator[BinaryIO]:
        fd = self.open()
        try:
            status = os.fstat(fd)
            if stat.S_ISDIR(status.st_mode):
                raise Refusal("invalid", f"{self.name} is a folder; search_files lists its files")
            if status.st_size > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES >> 20} MiB"
                raise Refusal("too_large", f"{self.name} is over {limit}; use the shell")
            if only_text and b"\0" in os.pread(fd, 8192, 0):
                raise Refusal("invalid", f"{self.name} is not UTF-8 text; use the shell")
            with open(fd, "rb", closefd=False) as file:
                yield file
        finally:
            os.close(fd)

    def replace(self, data: bytes) -> None:
        """Writes the whole file or none of it. A file that exists keeps its mode and owner."""
        if self._place.is_flows_repository:
            raise Refusal("forbidden", f"{self.name} is read-only: {ONLY_BY_FLOW}")
        if ".git" in Path(self.name.casefold()).parts:
            raise Refusal("forbidden", f"{self.name} is git's own; use git to change it")
        if self._within(guarded(self._place).read_only):
            raise Refusal("forbidden", f"{self.name} is read-only")
        *folders, name = Path(self.name).parts or (".",)
        with folder_at(self.root, folders, create=True) as folder:
            old = None
            with suppress(FileNotFoundError):
                old = os.lstat(name, dir_fd=folder)
            if old and not stat.S_ISREG(old.st_mode):
                raise Refusal("invalid", f"{self.name} is not a regular file")
            _write_then_rename(folder, name, data, old)


def _write_then_rename(folder: int, name: str, data: bytes, old: os.stat_result | None) -> None:
    draft = f".wakeful-{os.urandom(8).hex()}"
    fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
    try:
        with open(fd, "wb") as file:
            if old:
                with suppress(PermissionError):
                    os.fchown(fd, old.st_uid, old.st_gid)
                os.fchmod(fd, old.st_mode & 0o777)
            file.write(data)
            file.flush()
            os.fsync(fd)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise
    os.fsync(folder)


@contextmanager
def explained(given: str) -> Iterator[None]:
    """Turns what the system says of a path into a tool's failure."""
    try:
        yield
    except FileNotFoundError:
        raise Refusal("not_found", f"{given} does not exist") from None
    except OSError as error:
        raise Refusal("invalid", f"{given}: {error.strerror}") from None
