"""`make bench`: measures Wakeful, and its peers if they are set up, and prints Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import uvloop

from . import chart, in_process, report, served

PEERS_PYTHON = Path(".venv/peers/bin/python")


def output_of(*command: object) -> object:
    return json.loads(subprocess.check_output([str(word) for word in command]))


def core(seconds: float) -> dict[str, float]:
    works = in_process.WORKS
    return {it: output_of(sys.executable, "-m", in_process.__name__, it, seconds) for it in works}


def through_http(seconds: float) -> dict[str, float]:
    return {
        "admissions_32": uvloop.run(served.admissions(32, seconds)),
        "admissions_1": uvloop.run(served.admissions(1, seconds)),
        "wake_ms": uvloop.run(served.wake_ms(seconds)),
        "round_trips_1": uvloop.run(served.round_trips(1, seconds)),
        "round_trips_32": uvloop.run(served.round_trips(32, seconds)),
    }


def peers(seconds: float) -> dict[str, dict]:
    if not PEERS_PYTHON.exists():
        print("The peers are not set up: bench/peers/setup does that.", file=sys.stderr)
        return {}
    return output_of(PEERS_PYTHON, "-m", "bench.peers", "--seconds", seconds)


def features(seconds: float) -> dict[str, dict[str, list[float]]]:
    found = {}
    for path in sorted(Path(__file__).with_name("features").glob("[a-z]*.py")):
        print(f"  {path.stem}", file=sys.stderr)
        module = import_module(f"bench.features.{path.stem}")
        usual, tenfold = module.run(1), module.run(10)
        found[module.SIZE] = {name: [usual[name], tenfold[name]] for name in usual}
    return found


# The parts that are compared with one another are repeated, in turn, and their medians taken.
COMPARED: dict[str, Callable[[float], dict]] = {
    "core": core,
    "http": through_http,
    "peers": peers,
    "rest": lambda seconds: uvloop.run(served.at_rest(100, seconds)),
}
ONCE: dict[str, Callable[[float], dict]] = {
    "crowd": lambda seconds: uvloop.run(served.at_rest(10_000, seconds)),
    "commands": lambda seconds: uvloop.run(served.commands_ms(seconds)),
    "long_life": lambda _: output_of(sys.executable, "-m", "bench.long_life"),
    "features": features,
    "history": lambda _: output_of(sys.executable, "-m", "bench.history_size"),
}


def median_of(runs: list) -> object:
    if isinstance(runs[0], dict):
        return {key: median_of([run[key] for run in runs if key in run]) for key in runs[0]}
    return statistics.median(runs) if isinstance(runs[0], int | float) else runs[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(COMPARED | ONCE)} (default: all)")
    parser.add_argument("--seconds", type=float, default=2, help="for each work (default: 2)")
    parser.add_argument("--runs", type=int, default=1, help="of the compared parts (default: 1)")
    parser.add_argument("--chart", type=Path, help="also draw the comparison, as SVG")
    arguments = parser.parse_args()
    # An installed program starts from bytecode, and so do the peers.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if unknown := set(arguments.parts) - set(COMPARED | ONCE):
        parser.error(f"there is no part {unknown.pop()}")
    runs: dict[str, list] = {}
    for name, part in [*list(COMPARED.items()) * arguments.runs, *ONCE.items()]:
        if name in (arguments.parts or [name]):
            print(f"measuring: {name}", file=sys.stderr)
            runs.setdefault(name, []).append(part(arguments.seconds))
    figures = {name: median_of(found) for name, found in runs.items()}
    Path("build").mkdir(exist_ok=True)
    Path("build/bench.json").write_text(json.dumps(runs, indent=1))
    print(report.markdown(figures))
    if arguments.chart:
        arguments.chart.write_text(chart.svg(figures))


if __name__ == "__main__":
    main()
