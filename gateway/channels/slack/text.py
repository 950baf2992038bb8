"""Text to Slack as rich text, in which nothing is parsed; and text from Slack, as it was typed."""

import json
import re
from html import escape
from itertools import groupby
from typing import Any

from ..base import Outgoing
from ..styling import Run, renderings

Block = dict[str, Any]

# Slack refuses blocks of more than about 13,000 characters, and each link repeats its address.
MAX_RICH_TEXT_CHARACTERS = 12_000
MAX_LINKS = 20

_URL = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)\]'\"*])")
_LINK = re.compile(r"<((?:https?|mailto):[^<>|]+)(?:\|([^<>]*))?>")


def fallback(text: str) -> str:
    """Give the plain text for notifications, escaped so that it can mention no one."""
    return escape(text, quote=False)


def blocks_of(outgoing: Outgoing) -> list[Block]:
    links = len(_URL.findall(outgoing.text)) <= MAX_LINKS
    for runs in renderings(outgoing):
        blocks: list[Block] = [{"type": "rich_text", "elements": _sections(runs, links)}]
        if len(json.dumps(blocks, ensure_ascii=False)) <= MAX_RICH_TEXT_CHARACTERS:
            break
    if outgoing.buttons:
        buttons = [
            {"type": "button", "action_id": key, "value": outgoing.buttons, "text": _plain(label)}
            for key, label in outgoing.labels.items()
        ]
        blocks.append({"type": "actions", "elements": buttons})
    return blocks


def with_outcome(blocks: list[Block], outcome: str) -> list[Block]:
    kept = [block for block in blocks if block.get("type") != "actions"]
    return [*kept, {"type": "context", "elements": [_plain(outcome)]}]


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text}


def _sections(runs: list[Run], links: bool) -> list[Block]:
    sections: list[Block] = []
    groups = [(kind, list(same)) for kind, same in groupby(runs, _section_kind)]
    for number, (kind, same) in enumerate(groups):
        # Slack starts each section on a new line, so one more line end would be a blank line.
        if kind != "preformatted" and number:
            same[0] = same[0]._replace(text=same[0].text.removeprefix("\n"))
        if elements := [element for run in same for element in _elements(run, links)]:
            sections.append({"type": f"rich_text_{kind}", "elements": elements})
    return sections


def _section_kind(run: Run) -> str:
    return (
        "preformatted" if "pre" in run.styles else "quote" if "quote" in run.styles else "section"
    )


def _elements(run: Run, links: bool) -> list[Block]:
    style = dict.fromkeys(sorted(run.styles - {"pre", "quote"}), True)
    pieces = _URL.split(run.text) if links and not run.styles & {"pre", "code"} else [run.text]
    return [
        ({"type": "link", "url": piece} if index % 2 else {"type": "text", "text": piece})
        | ({"style": style} if style else {})
        for index, piece in enumerate(pieces)
        if piece
    ]


def as_typed(text: str) -> str:
    text = _LINK.sub(lambda it: f"{it[2]} ({it[1]})" if it[2] not in (None, it[1]) else it[1], text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
