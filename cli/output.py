"""Printing for people and for scripts. Text from anyone else never controls the terminal."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from ..core.visible_text import visible

# This matches control characters except newline and tab, and characters that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def safe(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def note(text: str) -> None:
    """Print a remark on standard error, where a script that reads the output will not see it."""
    sys.stdout.flush()
    print(safe(text), file=sys.stderr)


def exact(value: object) -> str:
    """Format the value as JSON, with every invisible character escaped."""
    lines = json.dumps(value, ensure_ascii=False, indent=2).split("\n")
    return "\n".join(line if line.isprintable() else visible(line) for line in lines)


def headed(head: str, text: str) -> str:
    """Later lines are indented, so that no text can pass for a line of someone else's."""
    return safe(f"{head} {text}" if head else text).replace("\n", "\n    ")


def in_units(size_bytes: int) -> str:
    unit, name = (2**30, "GiB") if size_bytes >= 2**30 else (2**20, "MiB")
    return f"{size_bytes / unit:,.1f} {name}"


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def print_json(value: object) -> None:
    """Print the value as one line of JSON."""
    print(json.dumps(value))


def local_time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}" if moment else ""


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """On a terminal the last column is cut to fit; it is the place for free text."""
    lines = [[_cell(value) for value in row] for row in rows]
    if not lines:
        print(empty)
        return
    lines.insert(0, [head.upper() for head in heads])
    widths = [max(len(line[column]) for line in lines) for column in range(len(heads) - 1)]
    room = max(shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), 20)
    for *first, last in lines:
        if sys.stdout.isatty() and len(last) > room:
            last = last[: room - 1] + "…"
        print("  ".join([*map(str.ljust, first, widths), last]).rstrip())


def print_fields(fields: dict[str, object]) -> None:
    """Print each field that is not empty on a line of its own."""
    shown = {name: value for name, value in fields.items() if value not in (None, "", [], {})}
    width = max(map(len, shown), default=0) + 2
    for name, value in shown.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        print(name.ljust(width) + safe(text).replace("\n", "\n" + " " * width))


def _cell(value: object) -> str:
    return "" if value is None else " ".join(safe(str(value)).split())
