"""Measure an exchange in each system, or the crowd, and print each run's figures as JSON."""

import argparse
import json
import signal

import uvloop

from . import cost, crowd, shape
from .systems import SYSTEMS, installed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.exchange", description=__doc__)
    parser.add_argument("--only", action="append", choices=SYSTEMS, help="may be repeated")
    parser.add_argument("--mode", action="append", choices=cost.MODES, help="may be repeated")
    parser.add_argument(
        "--rounds",
        type=int,
        default=cost.ROUNDS,
        help="exchanges that are measured in each Conversation (default: %(default)s)",
    )
    group = parser.add_argument_group("many Conversations streaming at once, in Wakeful alone")
    group.add_argument("--crowd", action="store_true", help="measure this, and not the exchange")
    for option, default in (
        ("--streams", crowd.STREAMS),
        ("--chunks-per-second", shape.CHUNKS_PER_SECOND),
        ("--history", shape.HISTORY_MESSAGES),
    ):
        group.add_argument(option, type=int, default=default, help="(default: %(default)s)")
    arguments = parser.parse_args()
    if not 1 <= arguments.rounds <= cost.MAX_ROUNDS:
        parser.error(f"--rounds must be from 1 to {cost.MAX_ROUNDS}")
    if min(arguments.streams, arguments.chunks_per_second, arguments.history) < 1:
        parser.error("--streams, --chunks-per-second and --history must be above 0")
    # Unwind, so that no Host or folder is left.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if arguments.crowd:
        work = crowd.crowd(arguments.streams, arguments.chunks_per_second, arguments.history)
        _print(uvloop.run(work))
        return
    for mode in arguments.mode or cost.MODES:
        for name in arguments.only or installed():
            _print(uvloop.run(cost.exchange_cost(name, mode, arguments.rounds)), of=name, mode=mode)


def _print(figures: dict[str, float], **labels: str) -> None:
    print(json.dumps(labels | {name: round(it, 2) for name, it in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
