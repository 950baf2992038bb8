"""What every change to a ticket checks: the version that the caller saw, and its text."""

from collections.abc import Callable

from ..errors import Refusal

MAX_TEXT_CHARACTERS = 100_000


def compare(id: str, version: int, expected: int, current: Callable[[], object]) -> None:
    """Refuses a change whose caller saw another version (ticket rule 2, compare and set)."""
    if version != expected:
        message = f"{id} is at version {version}, not {expected}; read it again, then decide"
        raise Refusal("stale", message, current())


def bounded(what: str, text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Refusal("too_large", f"{what} has at most {MAX_TEXT_CHARACTERS:,} characters")
    return text


def required(what: str, text: str) -> str:
    if not text.strip():
        raise Refusal("invalid", f"{what} needs some text")
    return bounded(what, text)


def one_line(what: str, text: str, most_characters: int) -> str:
    line = " ".join(required(what, text).split())
    if len(line) > most_characters:
        raise Refusal("invalid", f"{what} has at most {most_characters} characters")
    return line
