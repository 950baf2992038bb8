"""Upkeep and operations, on a journal of 1,000 Facts and 100 pending Sources, times the scale."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from daemon import Daemon, ModelServer
from history import BOTS, build
from measure import disk_folder, median_ms

FACTS = 1000
PENDING = 100
SAMPLE_SECONDS = 0.3


def _seconds(action) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def run(scale: int) -> dict[str, float]:
    with disk_folder() as folder, ModelServer() as model:
        daemon = Daemon(folder, model)
        build(daemon.home, FACTS * scale, PENDING * scale)
        daemon.configure(**BOTS)

        def command_ms(*words) -> float:
            return 1000 * _seconds(lambda: daemon.cli(*words).check_returncode())

        def get_ms(path) -> float:
            assert daemon.request("GET", path)[0] == 200
            return median_ms(lambda: _seconds(lambda: daemon.request("GET", path)), SAMPLE_SECONDS)

        figures = {
            f"journal {action}, command": command_ms("journal", action)
            for action in ("verify", "rebuild", "compact")
        }
        try:
            figures["serve, until ready"] = 1000 * _seconds(daemon.start)
            figures["status, HTTP"] = get_ms("/v1/status")
            figures["metrics, HTTP"] = get_ms("/metrics")
            figures["status, command"] = command_ms("status")
            figures["backup, command"] = command_ms("backup", folder / "copy")
        finally:
            daemon.kill()
            model.shutdown()
        figures["restore, command"] = command_ms(
            "restore", folder / "copy", "--home", folder / "new"
        )
        figures["service, command"] = command_ms("service")
    return figures
