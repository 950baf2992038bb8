"""Measure the peers, and print `{peer: {work: figure}}` as JSON."""

import argparse
import json
import math
import os
import platform
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from .. import measure
from . import storage
from .shape import WORKS

STARTS = 3
SETTLE_SECONDS = 2
SPARE_SECONDS = 120


class Peer(NamedTuple):
    module: str
    storage: Callable[[Path], AbstractContextManager[storage.Storage]]
    libraries: tuple[str, ...]
    programs: tuple[str, ...] = ()


PEERS = {
    "langgraph": Peer(
        "with_langgraph", storage.sqlite_file, ("langgraph", "langgraph-checkpoint-sqlite")
    ),
    "dbos_sqlite": Peer("with_dbos", storage.sqlite_file, ("dbos",)),
    "dbos_postgres": Peer("with_dbos", storage.postgres, ("dbos",), ("postgres", "initdb")),
    "temporal": Peer("with_temporal", storage.temporal, ("temporalio",), ("temporal",)),
}


def versions(peer: Peer) -> dict[str, str | None]:
    """The version of everything that the peer needs, or None for what is missing."""
    found: dict[str, str | None] = {"python": platform.python_version()}
    if peer.storage is storage.sqlite_file:
        found["sqlite"] = sqlite3.sqlite_version
    for name in (*peer.libraries, "uvloop"):
        found[name] = next((each.version for each in metadata.distributions(name=name)), None)
    for name in peer.programs:
        path = storage.program(name)
        found[name] = path and subprocess.check_output([path, "--version"], text=True).strip()
    return found


def command(peer: Peer, address: str, work: str, seconds: float) -> list[str]:
    return [sys.executable, "-m", f"{__package__}.work", peer.module, address, work, str(seconds)]


def perform(peer: Peer, address: str, work: str, seconds: float) -> bytes:
    limit_seconds = 2 * seconds + SPARE_SECONDS
    try:
        return subprocess.check_output(command(peer, address, work, seconds), timeout=limit_seconds)
    except subprocess.CalledProcessError as error:
        raise measure.MeasureError(f"{work} ended with status {error.returncode}") from error
    except subprocess.TimeoutExpired as error:
        raise measure.MeasureError(f"{work} took over {limit_seconds:g} s") from error


def at_rest(peer: Peer, store: storage.Storage, seconds: float) -> Iterator[tuple[str, float]]:
    """Restart on records in which each bot has answered a message, and watch the last start."""
    perform(peer, store.address, "populate", seconds)
    idle = command(peer, store.address, "idle", seconds)
    starts_seconds = []
    for _ in range(STARTS - 1):
        with measure.started(idle) as child:
            starts_seconds.append(child.seconds)
    with measure.started(idle) as child:
        yield "start_seconds", statistics.median([*starts_seconds, child.seconds])
        pids = {"": child.pid}
        if store.server:
            pids["server_"] = store.server.pid
            yield "server_start_seconds", store.server.seconds
        time.sleep(SETTLE_SECONDS)
        percents = measure.cpu_percent(list(pids.values()), seconds)
        for (prefix, pid), percent in zip(pids.items(), percents, strict=True):
            yield f"{prefix}idle_mib", measure.resident_mib(pid)
            yield f"{prefix}idle_cpu_percent", percent


def figures(peer: Peer, works: list[str], seconds: float) -> Iterator[tuple[str, float]]:
    for work in works:
        with measure.disk_folder() as folder, peer.storage(folder) as store:
            if work == "rest":
                yield from at_rest(peer, store, seconds)
            else:
                yield work, float(perform(peer, store.address, work, seconds))


def report(name: str, works: list[str], seconds: float) -> dict[str, object]:
    result: dict[str, object] = {}

    def note(key: str, value: object) -> None:
        result[key] = value
        print(f"{name} {key}: {value}", file=sys.stderr)

    found = versions(PEERS[name])
    if missing := [needed for needed, version in found.items() if version is None]:
        note(
            "skipped",
            f"needs {', '.join(missing)}: run bench/peers/setup (with micromamba on the PATH,"
            " for the servers), then .venv/peers/bin/python -m bench.peers",
        )
        return result
    result["versions"] = found
    try:
        for work, figure in figures(PEERS[name], works, seconds):
            note(work, round(figure, 3))
    except measure.MeasureError as error:
        note("failed", str(error))
    return result


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.peers", description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="for each work (default: 3)")
    parser.add_argument("--only", action="append", choices=PEERS, help="may be repeated")
    parser.add_argument("--work", action="append", choices=WORKS, help="may be repeated")
    arguments = parser.parse_args()
    if not 0 < arguments.seconds < math.inf:
        parser.error("--seconds must be a number above 0")
    # Tracing, or an account with a peer's makers, must not come in from the caller's shell.
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "DBOS_", "TEMPORAL_", "OTEL_", "PG")):
            del os.environ[name]
    for stop in (signal.SIGINT, signal.SIGTERM):  # unwind, so that no server or folder is left
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    works = arguments.work or list(WORKS)
    results = {name: report(name, works, arguments.seconds) for name in arguments.only or PEERS}
    print(json.dumps(results, indent=2))
    return any("failed" in result for result in results.values())


if __name__ == "__main__":
    sys.exit(main())
