"""Times as people see them, and UTC days."""

from datetime import UTC, datetime
from math import floor

DAY_SECONDS = 86400


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def moment_or_none(at: float | None) -> datetime | None:
    return None if at is None else datetime.fromtimestamp(at, UTC)


def day_of(at: float) -> int:
    """The UTC day, counted from 1970."""
    return floor(at) // DAY_SECONDS
