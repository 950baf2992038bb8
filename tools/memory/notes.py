"""One folder of Markdown notes, and the line edits that change them."""

import hashlib
import re
import threading
import unicodedata
from pathlib import Path

from msgspec import Struct

from ...core.errors import Refusal
from .. import atomic_files

MAX_NOTE_BYTES = 16 << 10
MAX_NOTES = 200
_MAX_READ_BYTES = 1 << 20  # a person may write more than a bot may
_NAME = re.compile(r"[^\W_][^\x00-\x1f\x7f/\\:*?\"<>|]{0,59}")

# One Host owns a home, so a lock in this process covers every writer but a person's editor.
_writing = threading.Lock()


class Saved(Struct, frozen=True, omit_defaults=True):
    note: str
    outcome: str
    # It holds back the reply that the model wrote before it had this result (rule 10, the reply).
    caveat: str = ""


def key(name: str) -> str:
    """Names that differ only in case, composition or `.md` are one note on every disk."""
    return unicodedata.normalize("NFC", name.strip()).casefold().removesuffix(".md")


def name_of(path: Path) -> str:
    return path.stem.encode(errors="replace").decode()


def paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*.[mM][dD]") if path.is_file())


def shown(path: Path) -> str:
    """A note's text, or why there is none: one bad file must not hide the others."""
    try:
        return atomic_files.read_text(path, _MAX_READ_BYTES, errors="replace").strip()
    except (OSError, ValueError) as error:
        return f"(This note cannot be read: {atomic_files.why(error)}.)"


def save(folder: Path, name: str, text: str, replaces: str) -> Saved:
    """Adds, corrects or deletes lines. Doing it twice is the same as doing it once."""
    new, old = _lines(text), _lines(replaces)
    if not new and not old:
        raise Refusal("invalid", "give `text` to add, or `replaces` to delete")
    if len(text.encode()) > MAX_NOTE_BYTES:
        raise Refusal("too_large", f"a note holds {MAX_NOTE_BYTES} bytes; shorten `text`")
    try:
        with _writing:
            return _edit(_path(folder, name), new, old)
    except (OSError, ValueError) as error:
        raise Refusal("unavailable", f"the note was not saved: {atomic_files.why(error)}") from None


def version_of(text: str) -> str:
    """What a person's edit names, so that it cannot undo a change that they have not seen."""
    return hashlib.sha256(text.strip().encode()).hexdigest()[:16] if text.strip() else ""


def rewrite(folder: Path, name: str, text: str, expected_version: str) -> Path:
    """A person's edit, which replaces the whole note. An empty text deletes it."""
    data = "\n".join([*_lines(text), ""]).encode(errors="replace")
    if len(data) > _MAX_READ_BYTES:
        raise Refusal("too_large", f"a note is read up to {_MAX_READ_BYTES:,} bytes")
    try:
        with _writing:
            path = _path(folder, name)
            old = atomic_files.read_text(path, _MAX_READ_BYTES) if path.exists() else ""
            if old.strip() == data.decode().strip():
                return path
            if version_of(old) != expected_version:
                if not expected_version:
                    raise Refusal("conflict", f"there is already a note named {name_of(path)}")
                raise Refusal("stale", "the note has changed; read it again, then edit it")
            if data.strip():
                atomic_files.replace(path.resolve(), data)
            else:
                atomic_files.remove(path)
            return path
    except (OSError, ValueError) as error:
        raise Refusal("unavailable", f"the note was not saved: {atomic_files.why(error)}") from None


def _path(folder: Path, name: str) -> Path:
    existing = paths(folder)
    wanted = key(name) or "notes"
    for path in existing:
        if key(path.name) == wanted:
            return path
    if not _NAME.fullmatch(wanted):
        raise Refusal("invalid", "`note` must be a few words, such as preferences, with no path")
    if len(existing) >= MAX_NOTES:
        raise Refusal("too_large", f"there are {MAX_NOTES} notes already; add to one of them")
    return folder / f"{wanted}.md"


def _edit(path: Path, new: list[str], old: list[str]) -> Saved:
    before = _lines(atomic_files.read_text(path, _MAX_READ_BYTES)) if path.exists() else []
    after = _edited(before, new, old)
    if after == before:
        why = "the note says this already" if new else "the note has no such whole line"
        caveat = "This call removed no line, so no reply was sent." if old else ""
        return Saved(name_of(path), f"unchanged: {why}", caveat)
    # The call may be repeated after a crash, and must not then take out more lines.
    if old and _edited(after, new, old) != after:
        raise Refusal(
            "conflict", "`replaces` would match again after this edit; add the lines around it"
        )
    data = "\n".join([*after, ""]).encode()
    if len(data) > MAX_NOTE_BYTES and len(data) > len("\n".join([*before, ""]).encode()):
        raise Refusal(
            "too_large",
            f"a note holds {MAX_NOTE_BYTES} bytes; use another `note`, or delete old lines",
        )
    if data.strip():
        atomic_files.replace(path.resolve(), data)
    else:
        atomic_files.remove(path)
    return Saved(name_of(path), "saved" if new else "deleted")


def _edited(lines: list[str], new: list[str], old: list[str]) -> list[str]:
    has_new = bool(_places(lines, new))
    if has_new and (not old or _places(new, old)):
        return lines
    if not old:
        return lines + new
    places = _places(lines, old)
    if new and not places and not has_new:
        raise Refusal(
            "conflict", "`replaces` matches no whole line of that note; see it with read_notes"
        )
    after = list(lines)
    for at in reversed(places):
        after[at : at + len(old)] = []
    if places and not _places(after, new):
        after[places[0] : places[0]] = new
    return after


def _places(lines: list[str], block: list[str]) -> list[int]:
    """Find each start of `block` in `lines`, ignoring bullets and spacing.

    Matches do not overlap.
    """
    if not block:
        return []
    within, wanted = [_words(line) for line in lines], [_words(line) for line in block]
    places: list[int] = []
    for at, line in enumerate(within):
        free = not places or at >= places[-1] + len(wanted)
        if free and line == wanted[0] and within[at : at + len(wanted)] == wanted:
            places.append(at)
    return places


def _words(line: str) -> str:
    return " ".join(line.split()).removeprefix("- ").removeprefix("* ")


def _lines(text: str) -> list[str]:
    return text.strip("\r\n").rstrip().splitlines()
