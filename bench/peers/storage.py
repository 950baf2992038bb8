"""Where each peer keeps its records: a file, or a server that lives as long as one work."""

import os
import pwd
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..measure import READY_TIMEOUT_SECONDS, MeasureError, Started, running

PEERS_PYTHON = Path(".venv/peers/bin/python")
PROGRAMS = Path(sys.prefix, "programs", "bin")

POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "fsync": "on",
    "synchronous_commit": "on",
    "jit": "off",
}

TEMPORAL_SETTINGS = {
    "frontend.enableServerVersionCheck": "false",
    "system.enableEagerWorkflowStart": "true",
    "system.enableActivityEagerExecution": "true",
    # One worker polls, so more partitions only add forwarding.
    "matching.numTaskqueueReadPartitions": "1",
    "matching.numTaskqueueWritePartitions": "1",
    # No limit that protects a shared cluster may cap a figure.
    "frontend.rps": "1000000",
    "frontend.namespaceRPS": "1000000",
    "history.rps": "1000000",
    "matching.rps": "1000000",
    "history.persistenceMaxQPS": "1000000",
    "history.maximumSignalsPerExecution": "1000000",
    "limit.historyCount.error": "1000000",
}


class Storage(NamedTuple):
    address: str
    server: Started | None = None


def program(name: str) -> str | None:
    """The program that `setup` installed, or else the one on the PATH."""
    return shutil.which(name, path=PROGRAMS) or shutil.which(name)


@contextmanager
def sqlite_file(folder: Path) -> Iterator[Storage]:
    yield Storage(str(folder / "peer.sqlite"))


@contextmanager
def postgres(folder: Path) -> Iterator[Storage]:
    """A new cluster that listens only on a Unix socket in `folder`."""
    data = folder / "data"
    options = {"cwd": folder, **_hand_over(folder)}
    create = [str(program("initdb")), "-D", str(data), "-U", "bench", "-A", "trust", "-E", "UTF8"]
    try:
        made = subprocess.run([*create, "--locale=C"], capture_output=True, text=True, **options)
    except PermissionError as error:
        raise MeasureError(
            f"PostgreSQL does not run as root, and the user nobody cannot reach {error.filename};"
            " give bench/peers/setup, and TMPDIR, a folder that every user can enter"
        ) from error
    if made.returncode:
        raise MeasureError(f"initdb failed: {made.stderr.strip()}")
    command = [str(program("postgres")), "-D", str(data), "-k", str(folder)]
    command += (f"--{name}={value}" for name, value in POSTGRES_SETTINGS.items())
    with _server(command, folder, "ready to accept connections", options) as server:
        yield Storage(f"postgresql://bench@/postgres?host={folder}", server)


@contextmanager
def temporal(folder: Path) -> Iterator[Storage]:
    """The dev server on a database file, listening on loopback."""
    port = _free_port()
    command = [str(program("temporal")), "server", "start-dev", "--headless"]
    command += ["--disable-config-file", "--disable-config-env"]
    command += ["--ip", "127.0.0.1", "--port", str(port), "--db-filename", f"{folder}/peer.sqlite"]
    command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"]
    command += (f"--dynamic-config-value={key}={value}" for key, value in TEMPORAL_SETTINGS.items())
    options = {"env": {**os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}}
    with _server(command, folder, f":{port}", options) as server:
        yield Storage(f"127.0.0.1:{port}", server)


@contextmanager
def _server(
    command: list[str], folder: Path, ready: str, options: dict[str, Any]
) -> Iterator[Started]:
    """A server that has logged `ready`. It logs to a file, as an unread pipe would block it."""
    log = folder / "server.log"
    began = time.perf_counter()
    with log.open("w") as out, running(command, stdout=out, stderr=out, **options) as server:
        while ready not in log.read_text():
            if server.poll() is not None or time.perf_counter() > began + READY_TIMEOUT_SECONDS:
                raise MeasureError(f"{command[0]} did not start: {log.read_text().strip()}")
            time.sleep(0.005)
        yield Started(server.pid, time.perf_counter() - began)


def _hand_over(folder: Path) -> dict[str, Any]:
    """PostgreSQL refuses to run as root, so root gives the folder and the process to nobody."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
