"""What is wrong in a home, and where."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from msgspec import Struct

from ..core.errors import Mistake

MAX_LISTED = 20
Keys = tuple[str | int, ...]

# This matches what may be secret: a URL's credentials or query, or a word that looks like a key.
SECRET = re.compile(
    r"(?<=://)[^\s/@]+(?=@)|(?<=[\w/]\?)\w+=\S+"
    r"|(?<![\w-])(?=[\w-]*?(?:[A-Za-z0-9]{24}|(?=[A-Za-z]{0,15}\d)[A-Za-z0-9]{16})|sk-|xox.-)[\w-]+"
)


class Problem(Struct, frozen=True, order=True):
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Invalid(Mistake):
    """Every problem that was found, in the order of the files."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(set(problems))
        lines = [str(problem) for problem in self.problems[:MAX_LISTED]]
        if len(self.problems) > MAX_LISTED:
            lines.append(f"and {len(self.problems) - MAX_LISTED} more, at least")
        if len(self.problems) > 1:
            lines.insert(0, f"{len(self.problems)} errors")
        super().__init__("\n".join(lines))


def problem(file: str, line: int, cause: str, keys: Keys = ()) -> Problem:
    """A problem whose words are safe to print and to log."""
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    message = SECRET.sub("…", (f"{path.removeprefix('.')}: {cause}" if path else cause)[:1000])
    return Problem(printable(file), line, printable(message))


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    lowered = {choice.lower(): choice for choice in choices}
    word = word[:100].lower()
    close = get_close_matches(word, lowered, n=1)
    close = close or [choice for choice in lowered if len(word) > 2 and word in choice]
    return lowered[close[0]] if close else None


def advice(word: str, choices: Iterable[str]) -> str:
    """Suggest the nearest valid word or, if none is near, list the valid ones."""
    valid = list(choices)
    if close := nearest(word, valid):
        return f"did you mean `{close}`?"
    return f"choose from: {', '.join(valid[:30])}" if valid else "there are none"
