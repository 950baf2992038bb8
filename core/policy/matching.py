"""Whether a Source meets the conditions of a rule. No payload can make this raise."""

import json as slow_json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from fnmatch import translate
from functools import lru_cache
from itertools import islice
from zoneinfo import ZoneInfo

from msgspec import DecodeError, json

from ..sources.files import File
from ..sources.rows import Origin
from .settings import Match

GLOB_FIELDS = "topic", "sender", "conversation", "status"
FLAG_FIELDS = "addressed", "expects_reply"
# This bounds the items read at each part of a path, so that a huge list costs little.
MAX_LIST_ITEMS = 1000
LARGE_BYTES = 1 << 20
_UNREAD = object()


@lru_cache(maxsize=4096)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], object]:
    # Brackets stand for themselves, as in `dependabot[bot]`.
    return re.compile("|".join(translate(glob.replace("[", "[[]")) for glob in globs)).match


def fits(text: str, globs: tuple[str, ...]) -> bool:
    return _matcher(globs)(text) is not None


def parse_politely(text: str) -> object:
    """For a large payload, in a thread. Each call of the hook lets the event loop have the GIL."""
    return slow_json.loads(text, object_hook=lambda fields: fields)


class Arrival:
    """A Source as Policy sees it. Its payload is parsed once, and only if a rule asks."""

    __slots__ = ("_payload", "at", "files", "origin", "text")

    def __init__(self, origin: Origin, text: str, files: tuple[File, ...], at: float) -> None:
        self.origin, self.text, self.files, self.at = origin, text, files, at
        self._payload = _UNREAD

    def values_at(self, path: str) -> list[str]:
        """The scalars there, as JSON spells them. A list stands for each of its items."""
        if self._payload is _UNREAD:
            self._payload = self._parse()
        found = [self._payload]
        for name in path.split("."):
            found = list(islice(_children(found, name), MAX_LIST_ITEMS))
        items = islice(_items(found), MAX_LIST_ITEMS)
        return [_spelt(it) for it in items if not isinstance(it, dict | list)]

    def _parse(self) -> object:
        files = (file.data for file in self.files if file.media_type == "application/json")
        data = next(files, None) or self.text.encode(errors="replace")
        try:
            if len(data) > LARGE_BYTES:
                return parse_politely(data.decode("utf-8-sig"))
            return json.decode(data.removeprefix(b"\xef\xbb\xbf"))
        except (DecodeError, ValueError, RecursionError):
            return None

    def local_time(self, timezone: str) -> datetime:
        return datetime.fromtimestamp(self.at, ZoneInfo(timezone))

    def unmet(self, match: Match) -> str | None:
        """The first condition that it does not meet, as the YAML names it; the cheap ones first."""
        origin = self.origin
        if match.kind and origin.kind not in match.kind:
            return "kind"
        for name in GLOB_FIELDS:
            if (globs := getattr(match, name)) and not fits(getattr(origin, name), globs):
                return name
        for name in FLAG_FIELDS:
            if getattr(match, name) not in (None, getattr(origin, name)):
                return name
        if match.hours:
            local = self.local_time(match.hours.timezone)
            if not match.hours.has(local.hour * 60 + local.minute):
                return "hours"
        for path, globs in match.payload.items():
            if not any(_value_fits(value, globs) for value in self.values_at(path)):
                return f"payload.{path}"
        return None


def _items(values: list[object]) -> Iterator[object]:
    for value in values:
        yield from islice(value, MAX_LIST_ITEMS) if isinstance(value, list) else (value,)


def _children(values: list[object], name: str) -> Iterator[object]:
    is_index = name.isascii() and name.isdigit() and len(name) < 10
    for value in values:
        if is_index and isinstance(value, list):
            yield from value[int(name) : int(name) + 1]
        else:
            yield from (it[name] for it in _items([value]) if isinstance(it, dict) and name in it)


def _spelt(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.encode(value).decode()


def _value_fits(value: str, globs: tuple[str, ...]) -> bool:
    # YAML also spells these True and FALSE.
    is_truth = value in ("true", "false")
    return fits(value, tuple(glob.lower() for glob in globs) if is_truth else globs)
