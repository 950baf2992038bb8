"""What should cost the same however long a home's history is, on a short one and a long one.

Prints `{name: [small, large]}` as JSON, and each ratio on standard error.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial

from support.daemon import Daemon

from .features import console, people, tickets
from .history import BOTS, build, middle_turn
from .measure import MeasureError, once_ms, resident_mib, typical_ms
from .scratch import command, scratch_daemon

ROUNDS = 7

Figures = Iterator[tuple[str, list[float]]]


def _in_turns(*samples: Callable[[], float]) -> list[float]:
    """The median of each, taken in turns so that other programs weigh on all alike."""
    rounds = [[sample() for sample in samples] for _ in range(ROUNDS)]
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def _start_ms(daemon: Daemon) -> float:
    daemon.configure(**BOTS)
    ms = once_ms(daemon.start)
    daemon.stop()
    return ms


def journal(divisor: int) -> Figures:
    """A start on 1,000,000 Facts and 10,000 pending Sources against none; reads against 1,000."""
    with scratch_daemon() as empty, scratch_daemon() as small, scratch_daemon() as large:
        build(small.home, 1000)
        build(large.home, 1_000_000 // divisor, 10_000 // divisor)
        yield "start, ms", _in_turns(partial(_start_ms, empty), partial(_start_ms, large))
        turns = {it: middle_turn(it.home) for it in (small, large)}
        small.configure(**BOTS)
        for action in ("why {}", "show {}", "log --tail 20"):
            words = {it: action.format(id).split() for it, id in turns.items()}
            samples = (partial(once_ms, command, it, "journal", *words[it]) for it in turns)
            yield f"journal {action.split()[0]}, command, ms", _in_turns(*samples)
        yield (
            "memory after a start, MiB",
            [resident_mib(it.start().process.pid) for it in (empty, large)],
        )
        small.start()
        samples = (partial(typical_ms, it.get, f"/v1/why/{id}") for it, id in turns.items())
        yield "why, HTTP, ms", _in_turns(*samples)
        if large.model.asks:
            raise MeasureError("a start on a long history called the model")


def ticket_pages(divisor: int) -> Figures:
    """100,000 tickets against 1,000."""
    with scratch_daemon() as small, scratch_daemon() as large:
        for daemon, count in (small, 1000), (large, 100_000 // divisor):
            tickets.fill(daemon.home, count)
            daemon.start()
        for name, path in tickets.PAGES.items():
            samples = (partial(typical_ms, it.get, path) for it in (small, large))
            yield f"{name}, ms", _in_turns(*samples)


def console_pages(divisor: int) -> Figures:
    """100,000 Sources against 100."""
    with console.serving(100) as small, console.serving(100_000 // divisor) as large:
        for name in small[1]:
            samples = (partial(typical_ms, it.request, pages[name]) for it, pages in (small, large))
            yield f"{name}, ms", _in_turns(*samples)


def members_pages(divisor: int) -> Figures:
    """100,000 Sources of others against 100."""
    with people.serving(100) as (_, small), people.serving(100_000 // divisor) as (_, large):
        for name in small:
            samples = (partial(typical_ms, reads[name]) for reads in (small, large))
            yield f"{name}, ms", _in_turns(*samples)


PARTS = {
    "journal": journal,
    "tickets": ticket_pages,
    "console": console_pages,
    "people": members_pages,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.history_size", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--divide",
        type=int,
        choices=(1, 10, 100),
        default=1,
        help="the long histories, for a trial",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    figures = {}
    for part in arguments.parts or PARTS:
        for name, (small, large) in PARTS[part](arguments.divide):
            print(f"{name:56}{small:9.2f}{large:9.2f}{large / small:7.2f}x", file=sys.stderr)
            figures[name] = [small, large]
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
