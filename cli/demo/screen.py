"""How the demo looks."""

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Sequence

from ..client import Json
from ..commands.lists import kind_of
from ..output import safe

MAX_COLUMNS = 88
MIN_TEXT_COLUMNS = 20
READING_SECONDS = 1.3
_INDENT = "   "
_HEAD_COLUMNS = 10
_ANSI_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
_STATE_STYLES = {"pending": "yellow", "handled": "green"}
_SLOGAN = "Kill it at any moment."
_PROMISE = (
    "Nothing acknowledged is lost, nothing is done twice, and nothing wakes without a reason."
)
_CAVEAT = "The model here is scripted. The Host, its journal and the kill are real."


class DemoScreen:
    def __init__(self) -> None:
        self._width = min(shutil.get_terminal_size().columns, MAX_COLUMNS)
        self._is_terminal = sys.stdout.isatty()
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        self._has_colour = self._is_terminal and not is_plain
        self._scenes = 0

    def title(self) -> None:
        width, name = max(self._width - 4, MIN_TEXT_COLUMNS), "Wakeful demo"
        side, rule = self._styled("│", "cyan"), "─" * (width - len(name) - 1)
        _print(
            self._styled("╭─ ", "cyan")
            + self._styled(name, "bold")
            + self._styled(f" {rule}╮", "cyan")
        )
        for line in [*_wrap(f"{_SLOGAN} {_PROMISE}", width), "", *_wrap(_CAVEAT, width)]:
            text = line.ljust(width).replace(_SLOGAN, self._styled(_SLOGAN, "bold"))
            text = text.replace("scripted", self._styled("scripted", "bold yellow"))
            _print(f"{side} {text} {side}")
        _print(self._styled(f"╰{'─' * (width + 2)}╯", "cyan"))

    def scene(self, title: str) -> None:
        if self._scenes and self._is_terminal:
            time.sleep(READING_SECONDS)
        self._scenes += 1
        _print()
        self._hanging(f"{self._scenes}  ", "bold cyan", title, text_style="bold")

    def line(self, head: str, text: str, style: str = "dim") -> None:
        self._hanging(_INDENT + f"{head} ".ljust(_HEAD_COLUMNS), style, safe(text))

    def check(self, holds: bool, text: str) -> None:
        mark, style = ("✓", "green") if holds else ("✗", "red")
        self._hanging(f"{_INDENT}{mark} ", style, text)

    def inbox(self, sources: Sequence[Json], roles: Sequence[str]) -> None:
        rows = [["Inbox", "kind", "wake", "state", ""]]
        for it, role in zip(sources, roles, strict=True):
            rows.append([it["id"], kind_of(it), it["wake"], it["state"], role])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        heads, *lines = [list(map(str.ljust, row, widths)) for row in rows]
        _print()
        _print(_INDENT + self._styled("  ".join(heads).rstrip(), "dim"))
        for *first, state, role in lines:
            styled = self._styled(state, _STATE_STYLES.get(state.strip(), ""))
            _print(_INDENT + "  ".join([*first, styled, role]))

    def advice(self, title: str, rows: dict[str, str]) -> None:
        _print()
        self._hanging("", "", title, text_style="bold")
        width = max(map(len, rows), default=0) + 3
        for what, why in rows.items():
            self._hanging(_INDENT + what.ljust(width), "cyan", why)

    def unwrapped(self, text: str) -> None:
        """Print the text on one line, however long, so that it can be clicked or copied."""
        _print(_INDENT + self._styled(text, "cyan"))

    def _hanging(self, head: str, head_style: str, text: str, text_style: str = "") -> None:
        """Print `head`, with the text wrapped in a column to its right."""
        margin = self._styled(head, head_style)
        for line in _wrap(text, max(self._width - len(head), MIN_TEXT_COLUMNS)):
            _print(margin + self._styled(line, text_style))
            margin = " " * len(head)

    def _styled(self, text: str, style: str) -> str:
        if not (self._has_colour and style):
            return text
        codes = ";".join(str(_ANSI_CODES[word]) for word in style.split())
        return f"\x1b[{codes}m{text}\x1b[0m"


def _wrap(text: str, width: int) -> list[str]:
    return [
        line
        for paragraph in text.split("\n")
        for line in textwrap.wrap(paragraph, width, break_on_hyphens=False) or [""]
    ]


def _print(line: str = "") -> None:
    # Each line is flushed, so that the demo plays as it happens through a pipe too.
    print(line.rstrip(), flush=True)
