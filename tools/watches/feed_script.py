"""A program: `feed_script.py CONTENT_TYPE` turns an RSS or Atom feed into JSON.

It prints `{"entries": [[identity, text], ...]}`, in the feed's order, or `{"error": cause}`.
"""

import io
import json
import re
import sys
from html import unescape
from typing import Any

import feedparser  # type: ignore[import-untyped]

from ..documents.limits import limit_this_process

MAX_ENTRIES = 5000
_MAX_SUMMARY_CHARACTERS = 1500
_MAX_LINE_CHARACTERS = 500
_CLOSING_TAG = re.compile(rb"</\s*(\w+:)?(rss|feed|rdf)\s*>", re.IGNORECASE)


def _field(entry: Any, name: str) -> str:
    text = str(entry.get(name) or "")[: 20 * _MAX_SUMMARY_CHARACTERS]
    # A summary that was copied from the content has no detail of its own.
    content = entry.get("content", [{}])[0] if name == "summary" else {}
    if "html" in entry.get(f"{name}_detail", content).get("type", ""):
        text = unescape(re.sub(r"<[^<>]*>", " ", text))
    return " ".join(text.split())


def _entry(entry: Any) -> tuple[str, str]:
    title, link, summary = (_field(entry, name) for name in ("title", "link", "summary"))
    # Some feeds give every entry one link, and some stamp each with the time of the request. So an
    # entry with no id is known by its link and its title together, and never by its date.
    identity = _field(entry, "id") or f"{link}\n{title}\n{'' if link and title else summary}"
    date = _field(entry, "published") or ("updated" in entry and _field(entry, "updated")) or ""
    # An id stands in for a missing link, even if it is no address.
    link = link if "/" in link else ""
    lines = [line[:_MAX_LINE_CHARACTERS] for line in (title, link, date)]
    if len(summary) > _MAX_SUMMARY_CHARACTERS:
        summary = summary[:_MAX_SUMMARY_CHARACTERS] + " [cut]"
    return identity, "\n".join(filter(None, [*lines, summary]))


def read(data: bytes, content_type: str) -> dict[str, object]:
    feed = feedparser.parse(
        # Bytes alone could be taken for the name of a file to open.
        io.BytesIO(data),
        response_headers={"content-type": content_type},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    if not feed.get("version"):
        return {"error": "is not an RSS or Atom feed; to watch a page, use `url`"}
    # Much of what is not well formed is still read, but half an entry must not pass for a new one.
    if feed.bozo and not _CLOSING_TAG.search(data.replace(b"\0", b"")):
        return {"error": "is damaged: the feed breaks off before its end"}
    if len(feed.entries) > MAX_ENTRIES:
        return {"error": f"has over {MAX_ENTRIES:,} entries"}
    return {"entries": [_entry(entry) for entry in feed.entries]}


def main(content_type: str) -> None:
    limit_this_process()
    found = read(sys.stdin.buffer.read(), content_type)
    sys.stdout.buffer.write(json.dumps(found, ensure_ascii=False).encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
