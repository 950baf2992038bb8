"""`make bench`: measures Wakeful, and its peers if they are set up, and prints Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import uvloop

from . import chart, in_process, report, served
from .exchange import cost, crowd, systems
from .peers.shape import WORKS as PEERS_WORKS
from .peers.storage import PEERS_PYTHON


def output_of(*command: object) -> object:
    return json.loads(subprocess.check_output([str(word) for word in command]))


def exchange(work: str, seconds: float) -> dict[str, dict]:
    if work not in cost.MODES:
        return {}
    return {work: {it: uvloop.run(cost.exchange_cost(it, work)) for it in systems.installed()}}


def same_postgres(seconds: float) -> dict[str, list[float]]:
    if not PEERS_PYTHON.exists():
        return {}
    return output_of(sys.executable, "-m", "bench.same_postgres", "--seconds", seconds)


def core(work: str, seconds: float) -> dict[str, float]:
    if work not in in_process.WORKS:
        return {}
    return {work: output_of(sys.executable, "-m", in_process.__name__, work, seconds)}


THROUGH_HTTP = {
    "admissions_1": partial(served.admissions, 1),
    "empty_requests_32": partial(served.empty_requests, 32),
    "admissions_32": partial(served.admissions, 32),
    "wake_ms": served.wake_ms,
    "round_trips_1": partial(served.round_trips, 1),
    "round_trips_32": partial(served.round_trips, 32),
}


def through_http(work: str, seconds: float) -> dict[str, float]:
    return {work: uvloop.run(THROUGH_HTTP[work](seconds))} if work in THROUGH_HTTP else {}


def rest(work: str, seconds: float) -> dict[str, float]:
    return uvloop.run(served.at_rest(100, seconds)) if work == "rest" else {}


def peers(work: str, seconds: float) -> dict[str, dict]:
    if work not in PEERS_WORKS or not PEERS_PYTHON.exists():
        return {}
    return output_of(PEERS_PYTHON, "-m", "bench.peers", "--seconds", seconds, "--work", work)


def parts(work: str, seconds: float) -> dict[str, dict]:
    if work not in report.PROFILED:
        return {}
    return {work: output_of(sys.executable, "-m", "bench.parts", work, seconds)}


def features(seconds: float) -> dict[str, dict[str, list[float]]]:
    found = {}
    for path in sorted(Path(__file__).with_name("features").glob("[a-z]*.py")):
        print(f"  {path.stem}", file=sys.stderr)
        module = import_module(f"bench.features.{path.stem}")
        usual, tenfold = module.run(1), module.run(10)
        found[module.SIZE] = {name: [usual[name], tenfold[name]] for name in usual}
    return found


# A machine's speed drifts, so these take turns at each work, and are repeated for a median.
COMPARED: dict[str, Callable[[str, float], dict]] = {
    "exchange": exchange,
    "parts": parts,
    "http": through_http,
    "core": core,
    "rest": rest,
    "peers": peers,
}
WORKS = list(dict.fromkeys([*cost.MODES, "lmdb_commits", *THROUGH_HTTP, *in_process.WORKS, "rest"]))
ONCE: dict[str, Callable[[float], dict]] = {
    "streams": lambda _: {
        str(it): uvloop.run(crowd.crowd(chunks_per_second=it)) for it in (20, 100)
    },
    "postgres": same_postgres,
    "idle_bots": lambda seconds: uvloop.run(served.at_rest(10_000, seconds)),
    "commands": lambda seconds: uvloop.run(served.commands_ms(seconds)),
    "long_life": lambda _: output_of(sys.executable, "-m", "bench.long_life"),
    "features": features,
    "history": lambda _: output_of(sys.executable, "-m", "bench.history_size"),
}


def median_of(runs: list) -> object:
    if isinstance(runs[0], dict):
        return {key: median_of([run[key] for run in runs if key in run]) for key in runs[0]}
    return statistics.median(runs) if isinstance(runs[0], int | float) else runs[0]


def one_run(names: list[str], seconds: float) -> dict[str, dict]:
    found: dict[str, dict] = {name: {} for name in names}
    for work in WORKS:
        print(f"measuring: {work}", file=sys.stderr)
        for name in names:
            for key, figure in COMPARED[name](work, seconds).items():
                # Each peer's figures come one work at a time.
                found[name][key] = found[name][key] | figure if key in found[name] else figure
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(COMPARED | ONCE)} (default: all)")
    parser.add_argument("--seconds", type=float, default=2, help="for each work (default: 2)")
    parser.add_argument("--runs", type=int, default=1, help="of the compared parts (default: 1)")
    parser.add_argument("--chart", type=Path, help="also draw the exchange, as SVG")
    arguments = parser.parse_args()
    # An installed program starts from bytecode, and so do the peers.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if unknown := set(arguments.parts) - set(COMPARED | ONCE):
        parser.error(f"there is no part {unknown.pop()}")
    chosen = arguments.parts or [*COMPARED, *ONCE]
    if arguments.chart and "exchange" not in chosen:
        parser.error("--chart needs the part `exchange`")
    if {"exchange", "peers", "postgres"} & set(chosen) and not PEERS_PYTHON.exists():
        print("The peers are not set up: bench/peers/setup does that.", file=sys.stderr)
    compared = [name for name in COMPARED if name in chosen]
    made = [one_run(compared, arguments.seconds) for _ in range(arguments.runs) if compared]
    runs = {name: [run[name] for run in made] for name in compared}
    for name in filter(chosen.__contains__, ONCE):
        print(f"measuring: {name}", file=sys.stderr)
        runs[name] = [ONCE[name](arguments.seconds)]
    figures = {name: median_of(found) for name, found in runs.items()}
    Path("build").mkdir(exist_ok=True)
    Path("build/bench.json").write_text(json.dumps(runs, indent=1))
    print(report.markdown(figures))
    if arguments.chart:
        arguments.chart.write_text(chart.svg(figures))


if __name__ == "__main__":
    main()
