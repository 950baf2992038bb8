"""A proposal as plain lines, for a terminal or a chat."""

import json
from typing import Any


def readable(shown: dict[str, Any]) -> str:
    """A diff keeps its lines. Nothing else can start a line, and no character is invisible."""
    lines = [f"{name}: {value}" for name, value in shown.items() if name != "diff"]
    lines += str(shown["diff"]).split("\n") if "diff" in shown else []
    return "\n".join(
        "".join(it if it.isprintable() else json.dumps(it)[1:-1] for it in line) for line in lines
    )
