"""A proposal as plain lines, for a terminal or a chat."""

from typing import Any

from ..visible_text import visible


def readable(shown: dict[str, Any]) -> str:
    """A diff keeps its lines. Nothing else can start a line, and no character is invisible."""
    lines = [f"{name}: {value}" for name, value in shown.items() if name != "diff"]
    lines += str(shown["diff"]).split("\n") if "diff" in shown else []
    return "\n".join(map(visible, lines))
