"""The locks of a home: one writer, and no reader while the journal's file is replaced."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import Mistake

READERS_WAIT_SECONDS = 3
READERS_POLL_SECONDS = 0.05


@contextmanager
def owning(home: Path) -> Iterator[None]:
    data = home / "data"
    data.mkdir(mode=0o700, exist_ok=True)
    data.chmod(0o700)
    lock = FileLock(data / "host.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Mistake(
            f"a Host is already running on {home}, or its journal is being rewritten; stop it first"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """A descriptor of a file or a folder, to lock or to sync."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def sharing(folder: Path) -> Iterator[None]:
    """Takes the shared lock, which every process holds while it has the journal open."""
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


@contextmanager
def alone(folder: Path) -> Iterator[None]:
    """Takes the exclusive lock, so that the journal's file can be replaced.

    A reader of the old file would keep LMDB's lock file, and its commit number, alive.
    """
    deadline = time.monotonic() + READERS_WAIT_SECONDS
    with opened(folder) as descriptor:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise Mistake(
                        "another command is reading the journal, such as"
                        " `wakeful journal log --follow`; end it first"
                    ) from None
                time.sleep(READERS_POLL_SECONDS)
        yield
