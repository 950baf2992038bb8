"""A rich message, which is how a formatted paste arrives, as Markdown and its files."""

from collections.abc import Iterator
from typing import Any

from ..tables import markdown_table

_FILES = ("photo", "document", "audio", "voice_note", "video", "animation")


def markdown_of(blocks: Any) -> str:
    return "\n".join(filter(None, map(_block, _objects(blocks))))


def files_in(blocks: Any) -> Iterator[tuple[str, Any]]:
    """Yield each file with its kind, wherever it is nested."""
    for block in _objects(blocks):
        yield from ((kind, block[kind]) for kind in _FILES if block.get(kind))
        yield from files_in(block.get("blocks") or block.get("items"))


def _objects(value: Any) -> list[dict[str, Any]]:
    return [it for it in value if isinstance(it, dict)] if isinstance(value, list) else []


def _block(block: dict[str, Any]) -> str:
    kind = block.get("type")
    own = _text(block.get("summary")), _text(block), markdown_of(block.get("blocks"))
    body = "\n".join(filter(None, own))
    match kind:
        case "heading":
            body = f"# {body}"
        case "pre":
            body = f"```{block.get('language') or ''}\n{body}\n```"
        case "blockquote" | "expandable_blockquote" | "pullquote":
            body = "> " + body.replace("\n", "\n> ")
        case "list":
            body = "\n".join(map(_item, _objects(block.get("items"))))
        case "table":
            body = markdown_table(map(_text, _objects(row)) for row in block.get("cells") or ())
        case "map":
            body = f"[Map: {block.get('location')}]"
        case "divider":
            body = "---"
        case _ if not body and kind != "anchor":
            body = f"[A block of the kind {kind}]"
    return "\n".join(filter(None, (body, _text(block.get("caption")), _text(block.get("credit")))))


def _item(item: dict[str, Any]) -> str:
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    body = markdown_of(item.get("blocks")).replace("\n", "\n  ")
    return f"{item.get('label') or '-'} {box}{body}"


def _text(value: Any) -> str:
    """Rich text is a string, a list of rich texts, or an object that styles one."""
    if isinstance(value, list):
        return "".join(map(_text, value))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    words = _text(value.get("text") or value.get("expression") or value.get("alternative_text"))
    if value.get("type") == "strikethrough":
        return f"~~{words}~~"
    return f"{words} ({value['url']})" if value.get("url") not in (None, words) else words
