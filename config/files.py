"""Finds and reads the files of a home."""

import json
import os
import re
from pathlib import Path

from .problems import Invalid, Problem, problem

MAX_FILE_BYTES = 1 << 20
YAML = (".yaml", ".yml")
MARKDOWN = (".md",)

SET_ASIDE = re.compile(
    r"^[.#]|^(readme|license)(\.md|\.txt)?$|~$|:Zone\.Identifier$"
    r"|\.(bak|backup|old|orig|rej|save|sw.|tmp|disabled|off|example|sample)$",
    re.IGNORECASE,
)
MEANT = {
    YAML: re.compile(r"\.(ya?ml|ymal|yam|json|toml|txt)\b|^[^.]+$", re.IGNORECASE),
    MARKDOWN: re.compile(r"\.(md|markdown|txt)\b|^[^.]+$", re.IGNORECASE),
}


def files_in(
    folder: Path, suffixes: tuple[str, ...], problems: list[Problem], only: str = ""
) -> dict[str, Path]:
    """Map names to the folder's files, or find `only` that name.

    A mistyped suffix or a duplicate name is a problem.
    """
    found: dict[str, Path] = {}
    try:
        names = sorted(os.listdir(folder)) if os.path.lexists(folder) else []
    except OSError as error:
        problems.append(problem(str(folder), 1, f"cannot list this folder: {error.strerror}"))
        return found
    for name in names:
        stem, suffix = os.path.splitext(name)
        if SET_ASIDE.search(name) and not (suffix in YAML and name[0] not in ".#"):
            continue
        if only and stem != only:
            continue
        path = folder / name
        if suffix in suffixes and stem in found:
            problems.append(problem(str(path), 1, f"{found[stem].name} is here too; keep one"))
        elif suffix in suffixes:
            found[stem] = path
        elif not only and MEANT[suffixes].search(name) and not path.is_dir():
            right = name.partition(".")[0] + suffixes[0]
            cause = f"this file would not be read; rename it to {right}, or move it away"
            problems.append(problem(str(path), 1, cause))
    return found


def read_bytes(path: Path) -> bytes:
    try:
        # The open does not block, so that a pipe left here cannot hang the start.
        with open(path, "rb", opener=lambda name, how: os.open(name, how | os.O_NONBLOCK)) as file:
            size_bytes = os.fstat(file.fileno()).st_size
            if size_bytes <= MAX_FILE_BYTES and path.is_file():
                return file.read()
        cause = f"must be an ordinary file of at most {MAX_FILE_BYTES >> 20} MiB"
    except OSError as error:
        cause = f"cannot read this file: {error.strerror}"
    raise Invalid(problem(str(path), 1, cause))


def decode(data: bytes, errors: str = "strict") -> str:
    """Decode text as editors save it, in UTF-8 or UTF-16."""
    return data.decode(json.detect_encoding(data), errors)


def read_text(path: Path) -> str:
    data = read_bytes(path)
    try:
        return "\n".join(decode(data).splitlines()).strip()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(problem(str(path), line, "not text; save the file as UTF-8")) from None
