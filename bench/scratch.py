"""The throwaway Hosts that features are timed on."""

from collections.abc import Iterator
from contextlib import contextmanager

from support.daemon import Daemon, ModelServer

from .measure import MeasureError, disk_folder


@contextmanager
def scratch_daemon(**bots: dict) -> Iterator[Daemon]:
    """A home on a disk, and its scripted model. If its Host is started, it ends with the block."""
    with disk_folder() as folder, ModelServer() as model:
        daemon = Daemon(folder, model)
        daemon.configure(**bots)
        try:
            yield daemon
        finally:
            daemon.kill()
            model.shutdown()


def command(daemon: Daemon, *words: object, stdin: str = "") -> None:
    """Runs `wakeful WORDS`. The time of a failure is no figure."""
    if (done := daemon.cli(*words, stdin=stdin)).returncode:
        raise MeasureError(f"wakeful {' '.join(map(str, words))} failed: {done.stderr}")
