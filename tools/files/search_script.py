"""A script that prints a line for each match of a query, which it reads as JSON.

It is a process of its own because a regular expression holds the interpreter's lock for as long
as it runs, and only a kill can end it.
"""

import json
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

SKIPPED = (".git", ".venv", "__pycache__", "node_modules")
_SHOWN_CHARACTERS = 300
_PIECE_CHARACTERS = 1 << 20


def files(start: int, name: str, private: list[str]) -> Iterator[tuple[str, int]]:
    """The name and a descriptor of each regular file. No symlink is followed."""
    if stat.S_ISREG(os.fstat(start).st_mode):
        yield name, start
        return
    for folder, folders, names, folder_fd in os.fwalk(dir_fd=start):
        here = os.path.normpath(os.path.join(name, folder))
        folders[:] = sorted(
            each
            for each in folders
            if each not in SKIPPED
            and os.path.normpath(os.path.join(here, each)).casefold() not in private
        )
        for each in sorted(names):
            with suppress(OSError):
                fd = os.open(each, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder_fd)
                if stat.S_ISREG(os.fstat(fd).st_mode):
                    yield os.path.normpath(os.path.join(here, each)), fd
                os.close(fd)


def selected(name: str, glob: str) -> bool:
    forms = (glob, glob.replace("**/", ""))
    return any(fnmatchcase(f"/{name}", f"*/{form.removeprefix('./')}") for form in forms)


def matches(fd: int, pattern: re.Pattern[str]) -> Iterator[str]:
    if b"\0" in os.pread(fd, 8192, 0):
        return
    with open(fd, encoding="utf-8-sig", errors="replace", newline="\n", closefd=False) as file:
        number = 1
        for piece in iter(partial(file.readline, _PIECE_CHARACTERS), ""):
            line = piece.rstrip("\r\n")
            if found := pattern.search(line):
                start = max(0, min(found.start() - 100, len(line) - _SHOWN_CHARACTERS))
                yield f"{number}:{line[start : start + _SHOWN_CHARACTERS]}"
            number += piece.endswith("\n")


def search(
    start: int,
    name: str,
    private: list[str],
    pattern: str,
    ignore_case: bool,
    glob: str,
    room_bytes: int,
) -> None:
    """Stops after the line that passes `room_bytes`."""
    try:
        compiled = re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, OverflowError, RecursionError) as error:
        sys.exit(f"the pattern is not a valid regular expression: {error}")
    for path, fd in files(start, name, private):
        if not selected(path, glob):
            continue
        for line in (f"{path}:{match}" for match in matches(fd, compiled)) if pattern else [path]:
            room_bytes -= os.write(1, line.encode(errors="replace") + b"\n")
            if room_bytes < 0:
                return


if __name__ == "__main__":
    try:
        search(**json.load(sys.stdin.buffer))
    except (OSError, RecursionError, MemoryError) as failure:
        sys.exit(f"the search failed: {failure!r}")
