"""How the demo looks."""

import shutil
import time
from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ..client import Json
from ..commands.lists import kind_of
from ..output import safe

MAX_COLUMNS = 88
READING_SECONDS = 1.3
_STATE_STYLES = {"pending": "yellow", "handled": "green"}


class DemoScreen:
    def __init__(self) -> None:
        width = min(shutil.get_terminal_size().columns, MAX_COLUMNS)
        self._console = Console(width=width, highlight=False, markup=False, emoji=False)
        self._scenes = 0

    def title(self) -> None:
        text = Text.assemble(
            ("Kill it at any moment.", "bold"),
            " Nothing acknowledged is lost, nothing is done twice, and nothing wakes without a"
            " reason.\n\nThe model here is ",
            ("scripted", "bold yellow"),
            ". The Host, its journal and the kill are real.",
        )
        title = Text("Wakeful demo", "bold")
        self._console.print(Panel(text, title=title, title_align="left", border_style="cyan"))

    def scene(self, title: str) -> None:
        if self._scenes and self._console.is_terminal:
            time.sleep(READING_SECONDS)
        self._scenes += 1
        self._console.print()
        self._console.print(Text.assemble((f"{self._scenes}  ", "bold cyan"), (title, "bold")))

    def line(self, head: str, text: str, style: str = "dim") -> None:
        grid = Table.grid(padding=(0, 1))
        grid.add_column(width=9, style=style)
        grid.add_column()
        grid.add_row(head, safe(text))
        self._indent(grid)

    def check(self, holds: bool, text: str) -> None:
        self._indent(Text.assemble(("✓ ", "green") if holds else ("✗ ", "red"), text))

    def inbox(self, sources: Sequence[Json], roles: Sequence[str]) -> None:
        table = Table(
            "Inbox", "kind", "wake", "state", "", box=None, header_style="dim", pad_edge=False
        )
        for it, role in zip(sources, roles, strict=True):
            state = Text(it["state"], _STATE_STYLES.get(it["state"], ""))
            table.add_row(it["id"], kind_of(it), it["wake"], state, role)
        self._console.print()
        self._indent(table)

    def advice(self, title: str, rows: dict[str, str]) -> None:
        grid = Table.grid(padding=(0, 3))
        for what, why in rows.items():
            grid.add_row(Text(what, "cyan"), why)
        self._console.print()
        self._console.print(Text(title, "bold"))
        self._indent(grid)

    def whole(self, text: str) -> None:
        """On one line, however long, so that it can be clicked or copied."""
        self._console.print(Text(f"   {text}", "cyan"), soft_wrap=True)

    def _indent(self, part: RenderableType) -> None:
        self._console.print(Padding(part, (0, 0, 0, 3), expand=False))
