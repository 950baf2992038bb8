"""Upkeep and operations."""

from functools import partial

from ..history import BOTS, build
from ..measure import once_ms, typical_ms
from ..scratch import command, scratch_daemon

SIZE = "1,000 Facts and 100 pending Sources"


def run(scale: int) -> dict[str, float]:
    with scratch_daemon() as daemon:
        build(daemon.home, 1000 * scale, 100 * scale)
        daemon.configure(**BOTS)
        command_ms, folder = partial(once_ms, command, daemon), daemon.home.parent
        return {
            f"journal {action}, command": command_ms("journal", action)
            for action in ("verify", "rebuild", "compact")
        } | {
            "serve until ready, command": once_ms(daemon.start),
            "status, HTTP": typical_ms(daemon.get, "/v1/status"),
            "metrics, HTTP": typical_ms(daemon.get, "/metrics"),
            "status, command": command_ms("status"),
            "backup, command": command_ms("backup", folder / "copy"),
            "restore, command": command_ms("restore", folder / "copy", "--home", folder / "new"),
            "service, command": command_ms("service"),
        }
