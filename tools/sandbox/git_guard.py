"""Finds the files in a workspace from which git takes programs to run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import Refusal
from ..safe_open import folder_at, open_at, real

# `commondir` would send git to another folder's config and hooks.
_REDIRECTS = ("commondir", "config.worktree")
_GUARDED = ("config", "hooks", "modules", "worktrees", *_REDIRECTS)
_NAMED_PATH = re.compile(rb'^[ \t]*(hookspath|path)[ \t]*=[ \t]*"?([^"\r\n#;\0]+)', re.I | re.M)
_MAX_CONFIG_BYTES = 1 << 20
MAX_DEPTH = 4
MAX_FOLDERS = 100_000
# These folders are skipped: they are large, and a command can change their programs anyway.
_NOT_ENTERED = (".venv", "node_modules")


@dataclass
class Guard:
    read_only: list[Path] = field(default_factory=list)
    # Only what exists can be mounted over; these are removed when the command ends.
    must_not_appear: list[Path] = field(default_factory=list)


def guard(workspace: Path, *, nested: bool, whole: bool) -> Guard:
    """Find what to protect in the workspace's repository and, if `nested`, those up to MAX_DEPTH
    folders down.

    Only guarding the `whole` of `.git` stops a `commondir`, and the staging of a submodule.
    """
    found = Guard()
    for git in _git_folders(workspace, found) if nested else [workspace / ".git"]:
        if os.path.islink(git) and git.parent == workspace:
            raise Refusal(
                "forbidden",
                f"{git} is a symlink, which the sandbox cannot keep from being replaced; "
                "put a file there that says `gitdir: PATH`",
            )
        if os.path.islink(git):
            found.read_only.append(real(git))
        elif os.path.isdir(git):
            _guard_repository(workspace, git, found)
            found.read_only += [git] if whole or not os.access(git, os.X_OK) else []
        elif os.path.isfile(git):
            target = os.fsdecode(_head(workspace, git)).removeprefix("gitdir:").strip()
            found.read_only += [git, real(git.parent / target.replace("\0", ""))]
    found.read_only = [p for p in found.read_only if workspace in p.parents]
    found.must_not_appear = [] if whole else found.must_not_appear
    return found


def _git_folders(workspace: Path, found: Guard) -> Iterator[Path]:
    """Find the repositories.

    Past MAX_FOLDERS it refuses, or a command could hide one behind many folders.
    """
    folders = [(str(workspace), MAX_DEPTH)]
    for folder, levels_left in folders:
        if len(folders) > MAX_FOLDERS:
            raise Refusal(
                "too_large",
                f"{workspace} has over {MAX_FOLDERS:,} folders in its top {MAX_DEPTH} levels, too "
                "many to search for git repositories to guard; name a smaller `workspace`",
            )
        try:
            with suppress(FileNotFoundError):
                os.lstat(f"{folder}/.git")
                yield Path(folder, ".git")
            if levels_left:
                folders += _folders_in(folder, levels_left - 1)
        except PermissionError:
            if folder == str(workspace):
                raise
            # A command could make the folder readable again, and find its contents unguarded.
            found.read_only.append(Path(folder))
        except (FileNotFoundError, NotADirectoryError):
            # The folder was removed after it was listed.
            continue


def _folders_in(folder: str, levels_left: int) -> list[tuple[str, int]]:
    with os.scandir(folder) as entries:
        return [
            (entry.path, 0 if entry.name in _NOT_ENTERED else levels_left)
            for entry in entries
            if entry.is_dir(follow_symlinks=False) and entry.name != ".git"
        ]


def _guard_repository(workspace: Path, git: Path, found: Guard) -> None:
    # If we may not create them, neither may the command.
    with (
        suppress(OSError),
        folder_at(workspace, (git / "hooks").relative_to(workspace).parts, create=True),
    ):
        pass
    with suppress(OSError):
        os.close(open_at(workspace, git / "config", os.O_CREAT | os.O_EXCL))
    for path in (git / name for name in _GUARDED):
        if os.path.islink(path):
            found.read_only += [git, real(path)]
        elif os.path.exists(path):
            found.read_only.append(path)
        elif path.name in _REDIRECTS:
            found.must_not_appear.append(path)
    for key, value in _NAMED_PATH.findall(_head(workspace, git / "config")):
        base = git.parent if key.lower() == b"hookspath" else git
        found.read_only.append(real(base / os.fsdecode(value.strip())))


def _head(workspace: Path, path: Path) -> bytes:
    with suppress(OSError):
        fd = open_at(workspace, path)
        try:
            return os.pread(fd, _MAX_CONFIG_BYTES, 0)
        finally:
            os.close(fd)
    return b""
