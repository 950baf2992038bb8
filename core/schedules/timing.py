"""When a schedule fires: a cron line in a time zone, an interval, or one time."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches
from itertools import islice, pairwise
from math import inf
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Struct

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
YEARS = range(1971, 2200)
MAX_CRON_CHARACTERS = 200
# Every minute of one hour and the first of the next, so every gap that a day can have.
SAMPLED_TIMES = 62
_DAY = "([0-7]|mon|tue|wed|thu|fri|sat|sun)"
_WEEKDAY_RANGE = re.compile(
    rf"(?<![^,]){_DAY}-{_DAY}(?:/([1-7]))?(?![^,])", re.IGNORECASE | re.ASCII
)


class Timing(Struct, frozen=True, array_like=True, gc=False):
    timezone: str
    cron: str = ""
    every_seconds: float = 0
    # The one time; or, with `every_seconds`, the first.
    at: float = 0

    @property
    def repeats(self) -> bool:
        return bool(self.cron or self.every_seconds)

    def first(self, now: float) -> float | None:
        if not self.repeats or self.at > now:
            return self.at
        return self.after(self.at or now, now)

    def after(self, due: float, now: float) -> float | None:
        """The first time after `now`. `due`, an earlier one, gives an interval its phase."""
        if self.cron:
            return next(self._cron_times(now), None)
        if not self.every_seconds:
            return None
        following = due + ((now - due) // self.every_seconds + 1) * self.every_seconds
        # Rounding can leave it at `now`, which would fire twice.
        return following if following > now else following + self.every_seconds

    def shortest_gap_seconds(self, now: float) -> float:
        if not self.cron:
            return self.every_seconds or inf
        times = islice(self._cron_times(now), SAMPLED_TIMES)
        return min((later - sooner for sooner, later in pairwise(times)), default=inf)

    def _cron_times(self, now: float) -> Iterator[float]:
        from cronsim import CronSim

        start = datetime.fromtimestamp(now, ZoneInfo(self.timezone))
        for moment in CronSim(_spelled_out(self.cron), start):
            # In the hour that a clock repeats, cronsim gives a time of that hour's first pass.
            if moment.timestamp() > now:
                yield moment.timestamp()


def _spelled_out(line: str) -> str:
    """The line as cronsim takes it, which knows no nicknames and no range that passes Sunday."""
    fields = NICKNAMES.get(line, line).split()
    return " ".join([*fields[:-1], *(_WEEKDAY_RANGE.sub(_listed_days, it) for it in fields[-1:])])


def _listed_days(found: re.Match[str]) -> str:
    names = [day[:3] for day in WEEKDAYS]
    first, last = (
        int(it) if it.isdigit() else (names.index(it.lower()) + 1) % 7 for it in found.group(1, 2)
    )
    if first <= last:
        return found[0]
    return ",".join(str(day % 7) for day in range(first, last + 8, int(found[3] or 1)))


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = available_timezones()
        known = {part.lower(): zone for zone in zones for part in (zone, zone.rpartition("/")[2])}
        close = get_close_matches(name[:80].lower(), known, 1, 0.8)
        fix = f"did you mean {known[close[0]]}?" if close else "write one such as Europe/Paris"
        raise ValueError(f"`timezone` is not the name of a time zone; {fix}") from None


def check_cron(line: str) -> None:
    from cronsim import CronSim, CronSimError

    line = _spelled_out(line)
    form = 'five fields (minute, hour, day, month, weekday), such as "0 8 * * mon-fri"'
    # cronsim also takes a field for seconds, but then does not mind the clock changes.
    if len(line.split()) != 5 or len(line) > MAX_CRON_CHARACTERS:
        raise ValueError(f"`cron` must have {form}")
    try:
        next(CronSim(line, datetime(2000, 1, 1)))
    except CronSimError as error:
        raise ValueError(f"`cron` has a {str(error).lower()}; write {form}") from None
    except StopIteration:
        raise ValueError("`cron` names a day that never comes") from None


def check_year(at: datetime) -> None:
    if at.year not in YEARS:
        raise ValueError(f"`at` must be in the years {YEARS[0]} to {YEARS[-1]}")


def instant(at: datetime, timezone: str) -> float:
    """A time with no offset is read on the zone's clocks."""
    return at.replace(tzinfo=at.tzinfo or ZoneInfo(timezone)).timestamp()


def local_words(at: float, timezone: str) -> str:
    return f"{datetime.fromtimestamp(at, ZoneInfo(timezone)):%A %Y-%m-%d %H:%M} {timezone}"


def read_time(words: str, timezone: str, now: float) -> float:
    """An ISO time, or a time of day on a named day, so that a model does no calendar sums."""
    found = re.fullmatch(r"(?:([a-z]+),? +(?:at +)?)?(\d\d?):(\d\d)", words.strip().lower())
    if found:
        today = datetime.fromtimestamp(now, ZoneInfo(timezone)).date()
        clock = time(int(found[2]), int(found[3]))
        times = [instant(datetime.combine(day, clock), timezone) for day in _days(found[1], today)]
        if times:
            return next((each for each in times if each > now), times[0])
    elif re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", words.strip()):
        at = datetime.fromisoformat(words.strip())
        check_year(at)
        return instant(at, timezone)
    raise ValueError(
        "`at` must be like `17:30`, `tomorrow 09:00`, `friday 09:00` or `2030-01-31 09:00`"
    )


def _days(word: str | None, today: date) -> list[date]:
    """The days that the word may mean, soonest first."""
    week = [today + timedelta(days) for days in range(8)]
    if word is None:
        return week
    if word in ("today", "tomorrow"):
        return [week[word == "tomorrow"]]
    return [day for day in week if len(word) >= 3 and WEEKDAYS[day.weekday()].startswith(word)]
