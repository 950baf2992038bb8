"""A program: `web_text.py html|text CHARSET URL` turns the body on its input into readable text."""

import gc
import re
import resource
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

_UNREAD = ["script", "style", "template", "svg", "iframe", "nav"]
_MAX_CPU_SECONDS = 60  # ends this process even if the Host is gone
_MAX_TEXT_CHARS = 8 << 20
_LONG_LIST_ITEMS = 200


def markdown(html: str, url: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    for element in page.find_all(_UNREAD):
        element.clear()
    for numbered in page.find_all("ol"):
        _number_if_long(numbered)
    base = page.find("base", href=True)
    for link in page.find_all("a", href=True):
        with suppress(ValueError):  # a malformed link stays as it was written
            root = urljoin(url, str(base["href"])) if base else url
            link["href"] = urljoin(root, str(link["href"]))
    converter = _Converter(heading_style="atx", escape_underscores=False, escape_asterisks=False)
    try:
        text = converter.convert_soup(page)
    except RecursionError:  # tags that are never closed nest without end
        text = page.get_text("\n", strip=True)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _number_if_long(numbered: Tag) -> None:
    """The converter counts back from each item, which takes quadratic time."""
    items = numbered.find_all("li", recursive=False)
    if len(items) > _LONG_LIST_ITEMS:
        numbered.name = "ul"
        start = str(numbered.get("start"))
        for number, item in enumerate(items, int(start) if start.isdecimal() else 1):
            item.insert(0, f"{number}. ")


class _Converter(MarkdownConverter):
    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return str(el.get("alt") or "")

    def convert_title(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"{text.strip()}\n\n"


def main(kind: str, charset: str, url: str) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_MAX_CPU_SECONDS, _MAX_CPU_SECONDS))
    gc.disable()  # the page's tree lives until the end, so a collection would find nothing
    is_html = kind == "html"
    data, marked = EncodingDetector.strip_byte_order_mark(sys.stdin.buffer.read())
    declared = marked or charset or EncodingDetector.find_declared_encoding(data, is_html)
    try:
        text = data.decode(declared or "utf-8", "replace")
    except (LookupError, ValueError):  # no such character set
        text = data.decode(errors="replace")
    readable = markdown(text, url) if is_html else text
    sys.stdout.buffer.write(readable[:_MAX_TEXT_CHARS].encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
