"""Text to Slack as rich text, in which nothing is parsed; and text from Slack, as it was typed."""

import re
from html import escape
from itertools import groupby
from typing import Any

from ..base import Outgoing
from ..styling import Run, runs_of

Block = dict[str, Any]

# Each link repeats its address, and Slack refuses blocks of more than about 13,000 characters.
MAX_LINKS = 20

_URL = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)\]'\"*])")
_LINK = re.compile(r"<((?:https?|mailto):[^<>|]+)(?:\|([^<>]*))?>")


def fallback(text: str) -> str:
    """Give the plain text for notifications, escaped so that it can mention no one."""
    return escape(text, quote=False)


def blocks_of(outgoing: Outgoing) -> list[Block]:
    links = len(_URL.findall(outgoing.text)) <= MAX_LINKS
    sections = [
        {
            "type": "rich_text_preformatted" if is_code else "rich_text_section",
            "elements": [element for run in runs for element in _elements(run, links)],
        }
        for is_code, runs in groupby(runs_of(outgoing), lambda run: run.style == "pre")
    ]
    blocks: list[Block] = [{"type": "rich_text", "elements": sections}]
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


def _elements(run: Run, links: bool) -> list[Block]:
    if run.style in ("bold", "code"):
        return [{"type": "text", "text": run.text, "style": {run.style: True}}]
    pieces = _URL.split(run.text) if links and run.style == "plain" else [run.text]
    return [
        {"type": "link", "url": piece} if index % 2 else {"type": "text", "text": piece}
        for index, piece in enumerate(pieces)
        if piece
    ]


def as_typed(text: str) -> str:
    text = _LINK.sub(lambda it: f"{it[2]} ({it[1]})" if it[2] not in (None, it[1]) else it[1], text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
