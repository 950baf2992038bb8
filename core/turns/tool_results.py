"""Rule 23: how much of a tool's result a model sees. What it sees is always a JSON object."""

from msgspec import Struct, json

from ..errors import Refusal
from ..kernel.vocabulary import Role
from ..prompt import BYTES_PER_TOKEN
from ..settings.home import Home
from ..settings.setup import window_tokens
from ..sources.files import File

WINDOW_SHARE = 6
INSTRUCTIONS_SHARE = 3
ALWAYS_FITS_BYTES = 900


class WithImages(Struct, frozen=True):
    """A result, and up to `MAX_FILES` images that the model is shown with it."""

    result: object
    images: tuple[File, ...]


class Instructions(dict[str, object]):
    """A result that must be followed whole, so only the model's window bounds it."""


def limit_bytes(home: Home, bot: str, role: Role, result: object = None) -> int:
    if isinstance(result, Instructions):
        return window_tokens(home, bot, role) // INSTRUCTIONS_SHARE * BYTES_PER_TOKEN
    of_window = window_tokens(home, bot, role) // WINDOW_SHARE * BYTES_PER_TOKEN
    return min(home.profiles[bot].limits.tool_output_bytes, of_window)


def failure(refusal: Refusal) -> dict[str, object]:
    current = {} if refusal.current is None else {"code": refusal.code, "current": refusal.current}
    return {"error": str(refusal), **current}


def cut(whole: str, most_bytes: int, note: str) -> dict[str, object]:
    """The two ends of a text, as a result that encodes within the bound."""
    keep = most_bytes // 2
    while True:
        result: dict[str, object] = {"cut": note, "start": whole[:keep], "end": whole[-keep:]}
        size = len(json.encode(result))
        if size <= most_bytes or keep == 1:
            return result
        keep = max(keep * most_bytes * 9 // (size * 10), 1)


def page(text: str, offset: int, most_bytes: int) -> dict[str, object]:
    """A piece of a text that leaves room for a few more fields, and where the next one starts."""
    room = most_bytes - 400
    piece = text[offset : offset + room]
    while (size := len(json.encode(piece))) > room:
        piece = piece[: len(piece) * room // size - 1]
    end = offset + len(piece)
    return {"text": piece, "next_offset": end if end < len(text) else None, "length": len(text)}
