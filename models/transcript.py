"""Makes a transcript, whoever wrote it, one that any provider accepts.

What an entry becomes depends only on the entries before it, so prompts grow only at their end.
"""

import re
import zlib
from collections.abc import Iterator

from ..core.prompt import Answer, Call, Entry, Image, Input, Result
from .wire import is_object

EMPTY = "(empty)"
IMAGE_LEFT_OUT = "[An image was left out: this model is not set up to take it.]"
IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
GOOD_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def wire_name(name: str) -> str:
    """A tool's name as providers allow it. The checksum keeps `a.b` apart from `a/b`."""
    if GOOD_NAME.fullmatch(name):
        return name
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name[:55])
    return f"{plain}_{zlib.crc32(name.encode(errors='replace')):08x}"


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


class Acceptor:
    """Takes a transcript in parts. Only answers from `origin` keep their opaque part and ids."""

    def __init__(self, origin: str | None, images: bool, has_tools: bool) -> None:
        self._origin, self._images, self._has_tools = origin, images, has_tools
        self._used: set[str] = set()
        self._owed: dict[str, list[str]] = {}

    def accept(self, entries: tuple[Entry, ...]) -> list[Entry]:
        accepted = self._entries(entries)
        return list(accepted if self._has_tools else map(_without_calls, accepted))

    def _entries(self, entries: tuple[Entry, ...]) -> Iterator[Entry]:
        for entry in entries:
            if isinstance(entry, Input):
                yield _input(entry, self._images)
            elif isinstance(entry, Result):
                ids = self._owed.get(entry.call_id)
                yield Result(ids.pop(0) if ids else entry.call_id, _filled(entry.text))
            elif entry.calls or entry.text.strip():
                own = entry.origin == self._origin
                calls = tuple(_call(call, own, self._used) for call in entry.calls)
                for before, after in zip(entry.calls, calls, strict=True):
                    self._owed.setdefault(before.id, []).append(after.id)
                yield Answer(entry.text, calls, opaque=entry.opaque if own else None)


def _filled(text: str) -> str:
    return text if text.strip() else EMPTY


def _input(entry: Input, images: bool) -> Input:
    kept = tuple(image for image in entry.images if images and image.media_type in IMAGE_TYPES)
    notes = [IMAGE_LEFT_OUT] * (len(entry.images) - len(kept))
    return Input(_filled("\n".join([entry.text, *notes])), kept)


def _call(call: Call, own: bool, used: set[str]) -> Call:
    call_id, number = call.id if own else "", len(used)
    while not call_id or call_id in used:
        number += 1
        call_id = f"call{number:05d}"  # nine letters and digits, the strictest form in use
    used.add(call_id)
    arguments = call.arguments if is_object(call.arguments) else "{}"
    return Call(call_id, wire_name(call.name), arguments)


def _without_calls(entry: Entry) -> Entry:
    """Some servers refuse calls and results in a request with no tools, so they become text."""
    if isinstance(entry, Result):
        return Input(f"[Result of {entry.call_id}]\n{entry.text}")
    if isinstance(entry, Answer) and entry.calls:
        calls = [f"[{call.id}: {call.name} {call.arguments}]" for call in entry.calls]
        return Answer("\n".join([entry.text, *calls]).strip())
    return entry
