"""Upkeep and operations."""

from functools import partial
from pathlib import Path

from wakeful.store.journal import Store, journal_folder
from wakeful.store.stamps import ROWS_KEY

from ..history import BOTS, build
from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "1,000 Facts and 100 pending Sources"


def _outdate_rows(home: Path) -> None:
    with Store(journal_folder(home), writable=True) as store, store.env.begin(write=True) as txn:
        txn.put(ROWS_KEY, b"another version", db=store.trees.meta)


def run(scale: int) -> dict[str, float]:
    with scratch_daemon() as daemon:
        build(daemon.home, 1000 * scale, 100 * scale)
        daemon.configure(**BOTS)
        command_ms, folder = partial(once_ms, command, daemon), daemon.home.parent
        figures = {
            f"journal {action}, command": command_ms("journal", action)
            for action in ("verify", "repair", "rebuild", "compact")
        }
        _outdate_rows(daemon.home)
        figures["usage before an upgrade, command"] = command_ms("usage")
        figures["upgrade and serve until ready, command"] = once_ms(daemon.start)
        daemon.stop()
        return figures | {
            "serve until ready, command": once_ms(daemon.start),
            "status, HTTP": typical_ms(daemon.get, "/v1/status"),
            "metrics, HTTP": typical_ms(daemon.get, "/metrics"),
            "status, command": command_ms("status"),
            "disk, HTTP": typical_ms(daemon.get, "/v1/disk"),
            "journal compact beside the Host, command": command_ms("journal", "compact"),
            "backup, command": command_ms("backup", folder / "copy"),
            "restore, command": command_ms("restore", folder / "copy", "--home", folder / "new"),
            "service, command": command_ms("service"),
        }
