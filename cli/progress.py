"""A line on the terminal that shows how far a long command has got."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REDRAW_SECONDS = 0.2
BAR_CELLS = 24
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives `report(done, total)`. A quick command draws nothing, and the line is wiped after."""
    is_terminal, began = sys.stderr.isatty(), time.monotonic()
    drawn_at = began

    def report(done: int, total: int) -> None:
        nonlocal drawn_at
        if is_terminal and time.monotonic() - drawn_at >= REDRAW_SECONDS:
            drawn_at, share = time.monotonic(), min(done / max(total, 1), 1)
            bar = ("#" * int(share * BAR_CELLS)).ljust(BAR_CELLS, ".")
            print(f"{_CLEAR_LINE}{label} [{bar}] {share:.0%}", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if drawn_at != began:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
