"""Opens paths beneath a folder so that no symlink, however it is timed, leads out of it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..config.checks import HOSTS_OWN, is_the_hosts
from ..core.errors import Refusal

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def private_folders(home: Path) -> list[Path]:
    """The home, and those of the Host's own folders in it that are links to somewhere else."""
    home = real(home)
    parts = (real(home / name) for name in HOSTS_OWN)
    return [home, *(part for part in parts if not part.is_relative_to(home))]


def usable(folder: Path, home: Path) -> Path:
    """Resolve a workspace or a read-only path, refusing one that leads to the Host's own files."""
    folder = real(folder)
    if is_the_hosts(home, str(folder)):
        raise Refusal(
            "forbidden",
            f"{folder} holds the Host's own files, which no tool may reach; "
            "name another folder in the profile",
        )
    return folder


@contextmanager
def folder_at(root: Path, parts: Sequence[str], *, create: bool = False) -> Iterator[int]:
    """A descriptor of root/parts, reached a step at a time. A symlink on the way is an OSError."""
    fd = os.open(root, _FOLDER)
    try:
        for part in parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=fd)
            fd, parent = os.open(part, _FOLDER, dir_fd=fd), fd
            os.close(parent)
        yield fd
    finally:
        os.close(fd)


def open_at(root: Path, path: Path, flags: int = os.O_RDONLY) -> int:
    """Opens a path under `root` that has no symlink in it, and never waits for a FIFO's peer."""
    *folders, name = path.relative_to(root).parts or (".",)
    with folder_at(root, folders) as folder:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
