"""The locks of a home: one writer, and no one opening the journal while its file is replaced."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import Mistake

READERS_POLL_SECONDS = 0.05


class Busy(Mistake):
    """Another process is reading the whole file. Nothing was changed."""


class Owned(Mistake):
    """Another process owns the home."""


def try_lock(descriptor: int) -> bool:
    """Takes the exclusive lock if it is free. Closing the descriptor, or dying, gives it back."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def owning(home: Path) -> Iterator[None]:
    data = home / "data"
    data.mkdir(mode=0o700, exist_ok=True)
    data.chmod(0o700)
    with opened(data / "host.lock", os.O_RDWR | os.O_CREAT) as descriptor:
        if not try_lock(descriptor):
            raise Owned(
                f"a Host is already running on {home}, or its journal is being rewritten;"
                " stop it first"
            )
        with _unlocking(descriptor):
            yield


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    """A descriptor of a file or a folder, to lock or to sync."""
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _unlocking(descriptor: int) -> Iterator[None]:
    """Closing is not enough, since a process that was forked meanwhile shares the lock."""
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def sharing(folder: Path) -> Iterator[None]:
    """Takes the shared lock, under which the names in the journal's folder stay as they are."""
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        with _unlocking(descriptor):
            yield


@contextmanager
def alone(folder: Path, wait_seconds: float) -> Iterator[None]:
    """Takes the exclusive lock, so that the journal's file can be replaced."""
    deadline = time.monotonic() + wait_seconds
    with opened(folder) as descriptor:
        while not try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise Busy(
                    "another command is reading the whole journal, such as `wakeful backup` or"
                    " `wakeful journal verify`; let it end first"
                )
            time.sleep(READERS_POLL_SECONDS)
        with _unlocking(descriptor):
            yield
