"""Round trips with 32 bots: Wakeful and DBOS take turns on one PostgreSQL. It prints JSON."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from . import measure
from .peers import storage


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.same_postgres", description=__doc__)
    parser.add_argument("--seconds", default="3", help="for each turn (default: 3)")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--peers-python", type=Path, default=storage.PEERS_PYTHON)
    given = parser.parse_args()
    if not given.peers_python.exists():
        parser.error("the peers are not set up: bench/peers/setup does that")
    storage.PROGRAMS = given.peers_python.absolute().parents[1] / "programs" / "bin"
    if not storage.program("initdb"):
        parser.error("PostgreSQL is neither with the peers nor on the PATH")
    with measure.disk_folder() as folder, storage.postgres(folder) as (url, _):
        commands = {
            "dbos": [given.peers_python, "-m", "bench.peers.work", "with_dbos", url],
            "wakeful": [sys.executable, "-m", "bench.in_process"],
            "wakeful_lmdb": [sys.executable, "-m", "bench.in_process"],
        }
        works = dict.fromkeys(commands, "round_trips_32") | {"wakeful": "round_trips_32_postgres"}
        rates: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(given.turns):
            for name, command in commands.items():
                printed = subprocess.check_output(
                    [*command, works[name], given.seconds], env=os.environ | {"JOURNAL_URL": url}
                )
                rates[name].append(round(float(printed), 1))
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
