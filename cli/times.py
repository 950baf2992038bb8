"""Times as people type them on the command line."""

import re
import time
from argparse import ArgumentTypeError
from datetime import datetime, tzinfo

from .command import argument

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
# The latest time is early in the year 9999, so that it is a valid date in every zone.
_LATEST = 253_371_000_000
FORMS = "a date (2027-01-31), a time (2027-01-31T09:30, local unless it has a zone) or an age (2h)"


def parse_time(text: str, zone: tzinfo | None = None) -> float:
    """Parse a time or an age to seconds since 1970.

    The default zone is `zone`, or the local one.
    """
    if age := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text.strip()):
        return max(time.time() - float(age[1]) * _UNIT_SECONDS[age[2]], 0)
    try:
        typed = datetime.fromisoformat(text.strip())
        return min(typed.replace(tzinfo=typed.tzinfo or zone).timestamp(), _LATEST)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text[:80]!r} is not {FORMS}") from None


SINCE = argument("--since", metavar="TIME", type=parse_time, default=0, help=FORMS)


def clock(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def span(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = (hours, "h"), (minutes, "min"), (0 if hours else rest, "s")
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"
