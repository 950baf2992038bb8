"""A look at a folder: which files it holds, leaving out those that are still being written."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import json

from ...core.errors import Refusal
from ...core.settings.home import Home
from ...core.settings.setup import digest_of
from ...core.watches.access import is_in_workspace
from ...core.watches.looks import Finding, Unchanged, WatchSnapshot
from ..safe_open import folder_at, private_folders, real, usable
from .differences import cut

MAX_NAMES = 20_000
# A file is finished once it has been left alone for this long; for longer, if it is still open.
QUIET_SECONDS = 3.0
OPEN_QUIET_SECONDS = 600
# Hidden files, and the names that browsers, editors and copying programs use until they are done.
_PASSING = re.compile(
    r"^(\.|~\$|#)|(~|\.(part|partial|crdownload|download|filepart|tmp|swp|!qb))$", re.IGNORECASE
)

# Each file's size, and when it was last written, in nanoseconds.
Listing = dict[str, tuple[int, int]]


def look(home: Home, bot: str, folder: str, old: str | None, digest: str) -> Finding:
    """`old` and `digest` are the last snapshot's. `old` is None if that has been erased."""
    is_baseline = not digest
    try:
        root = _root(home, bot, folder, create=is_baseline)
        found = dict(_files(root, private_folders(home.path)))
    except OSError as error:
        raise Refusal("unavailable", f"{folder} cannot be listed: {error.strerror}") from None
    before = json.decode(old, type=Listing) if old else {}
    now = {name: (it.st_size, it.st_mtime_ns) for name, it in found.items()}
    if digest_of(json.encode(now, order="sorted")) == digest:
        return Unchanged()
    differing = {name: it for name, it in found.items() if before.get(name) != now[name]}
    unfinished = [] if is_baseline else _unfinished(differing)
    # With no listing to fall back on, an unfinished file would seem to be gone.
    if unfinished and old is None:
        return Unchanged()
    for name in unfinished:
        del now[name]
        if name in before:
            now[name] = before[name]
    text = json.encode(now, order="sorted")
    told = _difference(before, now) if old is not None else _whole(now)
    return WatchSnapshot(text.decode(), digest_of(text), cut(told))


def _root(home: Home, bot: str, folder: str, create: bool) -> Path:
    profile = home.profiles[bot]
    path = Path(profile.workspace, os.path.expanduser(folder))
    if not is_in_workspace(profile, folder):
        return usable(path, home.path)
    workspace = usable(Path(profile.workspace), home.path)
    if not real(path).is_relative_to(workspace):
        raise Refusal("forbidden", f"{folder} is a link that leads out of the workspace")
    if create:
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder_at(workspace, real(path).relative_to(workspace).parts, create=True):
            pass
    return real(path)


def _files(root: Path, private: list[Path]) -> Iterator[tuple[str, os.stat_result]]:
    """No link is followed, however it is timed. A folder that cannot be read fails the look,
    since its files would otherwise seem to be gone."""
    waiting, count = [root], 0
    while waiting:
        folder = waiting.pop()
        with folder_at(Path("/"), folder.parts[1:]) as fd, os.scandir(fd) as entries:
            for entry in entries:
                if (count := count + 1) > MAX_NAMES:
                    message = f"the folder holds over {MAX_NAMES:,} files; watch a smaller one"
                    raise Refusal("too_large", message)
                path = folder / entry.name
                if _PASSING.search(entry.name) or entry.name == "lost+found" or path in private:
                    continue
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        waiting.append(path)
                    else:
                        yield _printable(str(path)[len(str(root).rstrip("/")) + 1 :]), status


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def _unfinished(files: dict[str, os.stat_result]) -> list[str]:
    # The time of the last change of status is used, since copying programs set the other back.
    quiet = {name: abs(time.time() - it.st_ctime) for name, it in files.items()}
    recent = [name for name in files if quiet[name] < OPEN_QUIET_SECONDS]
    held = _open_for_writing() if any(quiet[name] >= QUIET_SECONDS for name in recent) else ()
    return [
        name
        for name in recent
        if quiet[name] < QUIET_SECONDS or (files[name].st_dev, files[name].st_ino) in held
    ]


def _open_for_writing() -> set[tuple[int, int]]:
    """The files that the user's processes are writing, as far as Linux's /proc shows them."""
    held = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError), os.scandir(process / "fd") as links:
            for link in links:
                with suppress(OSError):
                    # Such a link's own mode says how its file was opened.
                    if link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        status = link.stat()
                        held.add((status.st_dev, status.st_ino))
    return held


def _difference(before: Listing, now: Listing) -> str:
    lines = [
        f"{'changed' if name in before else 'added'}: {name} ({now[name][0]:,} bytes)"
        for name in sorted(now)
        if before.get(name) != now[name]
    ]
    return "\n".join(lines + [f"removed: {name}" for name in sorted(before) if name not in now])


def _whole(now: Listing) -> str:
    names = sorted(now, key=lambda name: -now[name][1])
    head = "What it held before has been erased. It now holds, newest first:"
    return "\n".join([head, *(f"{name} ({now[name][0]:,} bytes)" for name in names)])
