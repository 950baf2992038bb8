"""A program: given `html|text CHARSET URL`, it turns its input into readable text."""

import gc
import re
import sys

from bs4 import BeautifulSoup
from bs4.dammit import EncodingDetector
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

from ..documents.charsets import decoded
from ..documents.limits import MAX_TEXT_CHARACTERS, limit_this_process

_UNREAD = ["script", "style", "template", "svg", "iframe"]
_MAX_DEPTH = 256  # nested quotations are slow to convert


class _AltText:
    """A model cannot fetch an image, so its address would only take room."""

    def visit_image(self, context: object, source: str, alt: str, title: str) -> dict[str, str]:
        return {"type": "custom", "output": alt}


def markdown(html: str, url: str) -> str:
    # Either of these, left open, would take the rest of the page with it.
    html = re.sub(r"<iframe\b[^<>]*/>", "", html, flags=re.I)
    ends = re.findall(r"<(/?)nav[\s/>]", html, re.I)
    unread = _UNREAD if ends.count("") > ends.count("/") else [*_UNREAD, "nav"]
    options = ConversionOptions(
        base_url=url,
        compact_tables=True,
        exclude_selectors=unread,
        extract_metadata=False,
        # Some sites have all their text in `noscript`, or in a form.
        hidden_content="all",
        preprocessing=PreprocessingOptions(enabled=False),
        max_depth=_MAX_DEPTH,
    )
    # The visitor's protocol lists every method, though each is optional.
    result = convert(html, options, _AltText())  # type: ignore[arg-type]
    if any(str(warning.kind) == "depth_limit_exceeded" for warning in result.warnings):
        return _bare_text(html, unread)
    return f"{_title(html)}\n\n{result.content or ''}".strip()


def _title(html: str) -> str:
    """Read the title separately, since the converter would put every `meta` tag in the text
    with it."""
    end = re.search(r"</title\s*>", html, re.I)
    return (end and convert(html[: end.end()]).metadata.document.title) or ""


def _bare_text(html: str, unread: list[str]) -> str:
    """Tags that are never closed nest without end, and the converter drops what lies too deep."""
    page = BeautifulSoup(html, "html.parser")
    for element in page.find_all(unread):
        element.clear()
    return page.get_text("\n", strip=True)


def main(kind: str, charset: str, url: str) -> None:
    limit_this_process()
    gc.disable()  # the page's tree lives until the end, so a collection would find nothing
    is_html = kind == "html"
    data = sys.stdin.buffer.read()
    text = decoded(data, charset or EncodingDetector.find_declared_encoding(data, is_html))
    readable = markdown(text, url) if is_html else text
    sys.stdout.buffer.write(readable[:MAX_TEXT_CHARACTERS].encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
