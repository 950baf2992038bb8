"""Text from models and outsiders, as HTML that can neither run nor load anything."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape
from msgspec import DecodeError, json

# Past any of these, text is shown as it was written: it would hold up the Host or the browser.
MAX_MARKDOWN_CHARACTERS = 200_000
MAX_PARAGRAPH_CHARACTERS = 32_000
MAX_TABLE_TOKENS = 60_000
MAX_NESTING = 16
MAX_HTML_CHARACTERS = 1_000_000
_LINK = Markup('<a href="{}" target="_blank" rel="noopener noreferrer">')
_QUOTED = re.compile(r"`([^`\n]+)`")
# Any other first word may be a name, an id or a path, whose case matters.
_PLAIN_START = re.compile(
    "(?:a|an|the|this|that|there|it|its|no|nothing|only|today's|give|search|cannot|someone|use"
    "|message|event|request|approval|schedule|watch|ticket|your|you|name|too) "
)
_UNUSUAL = re.compile(r"[^\n\t -~]")
# Blanks that Unicode files under letters, marks or symbols.
_BLANKS = re.compile("[\u034f\u115f\u1160\u2800\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]")


class _HtmlRenderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(_LINK.format(tokens[idx].attrs["href"]))

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        label = Markup("[image: {}]</a>").format(token.content or token.attrs["src"])
        return str(_LINK.format(token.attrs["src"]) + label)

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # A message's headings are no part of the page's outline.
        return '<p class="heading">'

    def heading_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</p>"

    def th_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The content policy allows no `style` attribute.
        token = tokens[idx]
        alignment = str(token.attrs.get("style", "")).removeprefix("text-align:")
        return f'<{token.tag} class="{alignment}">'

    td_open = th_open

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # A wide table scrolls by itself, so that no cell has to break a word or a number.
        return '<div class="table" tabindex="0"><table>'

    def table_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</table></div>"


def _bounded_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A few short rows under a wide header make many cells, so a text has only so many."""
    return len(state.tokens) < MAX_TABLE_TOKENS and table(state, start, end, silent)


def _leave_long_paragraphs(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "inline" and len(token.content) > MAX_PARAGRAPH_CHARACTERS:
            token.type = "text"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


_OPTIONS = {"html": False, "breaks": True, "maxNesting": MAX_NESTING}
_MARKDOWN = _Markdown("js-default", _OPTIONS, renderer_cls=_HtmlRenderer)
_MARKDOWN.block.ruler.at("table", _bounded_table, {"alt": ["paragraph", "reference"]})
_MARKDOWN.core.ruler.before("inline", "long_paragraphs", _leave_long_paragraphs)


def markdown(text: str) -> Markup:
    html = _rendered(text) if len(text) <= MAX_MARKDOWN_CHARACTERS else None
    return Markup('<p class="typed">{}</p>').format(text) if html is None else Markup(html)


# A live page is rendered again and again, with mostly the same text.
@lru_cache(256)
def _rendered(text: str) -> str | None:
    tokens = _MARKDOWN.parse(text)
    # The parser drops what is nested deeper.
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        return None
    html: str = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return html if len(html) <= MAX_HTML_CHARACTERS else None


def sentence(said: object) -> Markup:
    """Show the Host's own words: with a capital, unless they start with a name, and code marked."""
    text = str(said)
    if _PLAIN_START.match(text):
        text = text[0].upper() + text[1:]
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(text))))


def exact(text: str) -> Markup:
    """Show text with each character spelled out that would be invisible or reorder others."""

    def spell(found: re.Match[str]) -> str:
        it = found[0]
        is_hidden = unicodedata.category(it)[0] in "CZ" or _BLANKS.match(it)
        return f"<mark>U+{ord(it):04X}</mark>" if is_hidden else it

    return Markup(_UNUSUAL.sub(spell, str(escape(text))))


def fields(value: str | dict[str, Any]) -> list[tuple[str, str]]:
    """Split a call's arguments or result into fields. Anything but a JSON object is one field."""
    try:
        found = json.decode(value, type=dict[str, Any]) if isinstance(value, str) else value
        return [
            (name, it if isinstance(it, str) and it else json.format(json.encode(it).decode()))
            for name, it in found.items()
        ]
    except (DecodeError, RecursionError):
        return [("text", str(value))]
