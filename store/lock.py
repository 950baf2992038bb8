"""The lock that makes one process the home's only writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import Mistake


@contextmanager
def owning(home: Path) -> Iterator[None]:
    data = home / "data"
    data.mkdir(mode=0o700, exist_ok=True)
    data.chmod(0o700)
    lock = FileLock(data / "host.lock", mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Mistake(f"a Host is already running on {home}; stop it first") from None
    try:
        yield
    finally:
        lock.release()
