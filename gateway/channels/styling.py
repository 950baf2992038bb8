"""A reply's Markdown tree as runs of styled text, which each adapter puts in its service's form.

Adapters send styles beside the text, never as markup in it. So no text can be malformed or
mention anyone, and a link always shows its address.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from wcwidth import wcswidth

from ...core.outbox.content import Outgoing

Style = Literal["bold", "italic", "strike", "code", "pre", "quote"]

# A wider grid wraps on a phone, so such a table is shown a row at a time.
MAX_GRID_COLUMNS = 60
MAX_NESTING = 20
_EMPHASES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strike"}
_OF_BLOCKS = frozenset[Style](("pre", "quote"))


class Run(NamedTuple):
    text: str
    styles: frozenset[Style] = frozenset()
    # The language of a block of code.
    language: str = ""


def text_of(runs: Iterable[Run]) -> str:
    return "".join(run.text for run in runs)


def renderings(outgoing: Outgoing) -> Iterator[list[Run]]:
    """Yield ways to show a text, the best first. An adapter sends the first that fits its limits.

    The last is the text as it was written, which the outbox has cut to fit.
    """
    if not outgoing.is_markdown:
        head, newline, rest = outgoing.text.partition("\n")
        yield _joined([Run(head + newline), Run(rest, frozenset(["pre"]))])
        return
    source = outgoing.lead_in + outgoing.text
    tokens = _parser(is_continued=bool(outgoing.lead_in)).parse(source)
    # The parser bounds the nesting of blocks, but not that of emphasis.
    is_shallow = all(it.level <= MAX_NESTING for token in tokens for it in _within(token))
    for is_compact in (False, True) if is_shallow else ():
        runs = _joined(_Renderer(source, is_compact).blocks(SyntaxTreeNode(tokens)))
        if text_of(runs).strip() and _shows_all(source, tokens, runs):
            yield runs
            yield _joined(run._replace(styles=run.styles & _OF_BLOCKS) for run in runs)
    yield [Run(outgoing.text)]


def _within(token: Token) -> Iterator[Token]:
    for child in token.children or ():
        yield child
        yield from _within(child)


class _Parser(MarkdownIt):
    """Leaves a link's address as it was written, since it is shown as text."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


@cache
def _parser(is_continued: bool) -> MarkdownIt:
    # A part that goes on inside a list is indented, and that must not make it a block of code.
    unwanted = ["entity", "reference", *(["code"] if is_continued else [])]
    return _Parser("js-default", {"maxNesting": MAX_NESTING}).disable(unwanted)


def _shows_all(source: str, tokens: list[Token], runs: list[Run]) -> bool:
    """The parser drops a row's extra cells and what is nested too deeply, which must not vanish."""
    shown = text_of(runs) + "".join(token.info for token in tokens if token.type == "fence")
    return not any(map(str.isalnum, Counter(source) - Counter(shown)))


def _joined(runs: Iterable[Run]) -> list[Run]:
    alike = groupby((run for run in runs if run.text), lambda run: (run.styles, run.language))
    return [Run(text_of(same), *look) for look, same in alike]


def _styled(runs: Iterable[Run], style: Style) -> list[Run]:
    return [run._replace(styles=run.styles | {style}) for run in runs]


class _Renderer:
    def __init__(self, source: str, is_compact: bool) -> None:
        self._lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self._is_compact = is_compact

    def blocks(self, parent: SyntaxTreeNode, indent: str = "") -> Iterator[Run]:
        for node in parent.children:
            if node is not parent.children[0]:
                follows_blank = node.map and not self._lines[node.map[0] - 1].strip(" \t>")
                yield Run("\n\n" if follows_blank else "\n")
                yield Run("" if node.type in ("fence", "code_block", "table") else indent)
            yield from self._block(node, indent)

    def _block(self, node: SyntaxTreeNode, indent: str) -> Iterable[Run]:
        match node.type:
            case "paragraph":
                return _inline(node.children[0], indent)
            case "heading":
                return _styled(_inline(node.children[0]), "bold")
            case "fence" | "code_block":
                language = next(iter(node.info.split()), "")
                return [Run(node.content.removesuffix("\n"), frozenset(["pre"]), language)]
            case "blockquote":
                return _styled(self.blocks(node), "quote")
            case "list_item":
                marker = f"{node.info}{node.markup} " if node.info else "• "
                return [Run(marker), *self.blocks(node, indent + " " * len(marker))]
            case "table":
                return self._table(
                    [row.children for part in node.children for row in part.children]
                )
            case "hr":
                return [Run("———")]
        return self.blocks(node, indent)

    def _table(self, cells: list[list[SyntaxTreeNode]]) -> Iterable[Run]:
        rows = [[text_of(_inline(cell.children[0])) for cell in row] for row in cells]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        if self._is_compact:
            lines = ["│".join(row) for row in rows]
        elif sum(widths) + 3 * (len(widths) - 1) > MAX_GRID_COLUMNS and len(rows) > 1:
            return _records(rows[0], cells[1:])
        else:
            lines = [" │ ".join(map(_padded, row, widths, cells[0])).rstrip() for row in rows]
            lines.insert(1, "─┼─".join("─" * width for width in widths))
        return [Run("\n".join(lines), frozenset(["pre"]))]


def _width(text: str) -> int:
    width: int = wcswidth(text)
    return width if width >= 0 else len(text)


def _padded(text: str, width: int, heading: SyntaxTreeNode) -> str:
    padding = " " * (width - _width(text))
    return padding + text if heading.attrs.get("style") == "text-align:right" else text + padding


def _records(headings: list[str], rows: list[list[SyntaxTreeNode]]) -> Iterator[Run]:
    for number, row in enumerate(rows):
        for column, (heading, cell) in enumerate(zip(headings, row, strict=True)):
            yield Run("\n" if column else "\n\n" if number else "")
            yield Run(heading and f"{heading}: ", frozenset(["bold"]))
            yield from _inline(cell.children[0])


def _inline(parent: SyntaxTreeNode, indent: str = "") -> Iterator[Run]:
    nodes = parent.children
    for index, node in enumerate(nodes):
        if node.type in _EMPHASES:
            inner = list(_inline(node, indent))
            before = nodes[index - 1].content[-1:] if index else ""
            after = nodes[index + 1].content[:1] if index + 1 < len(nodes) else ""
            if _is_notation(before, node.markup, text_of(inner), after):
                yield from (Run(node.markup), *inner, Run(node.markup))
            else:
                yield from _styled(inner, _EMPHASES[node.type])
        elif node.type in ("link", "image"):
            label = list(_inline(node, indent))
            address = str(node.attrs.get("href") or node.attrs.get("src") or "")
            extras = filter(None, (address, node.attrs.get("title")))
            yield from label
            if text_of(label) not in (address, address.removeprefix("mailto:")):
                yield Run(f" ({' '.join(map(str, extras))})" if text_of(label) else address)
        elif node.type in ("softbreak", "hardbreak"):
            yield Run("\n" + indent)
        else:
            yield Run(node.content, frozenset(["code"] if node.type == "code_inline" else []))


def _is_notation(before: str, markup: str, inner: str, after: str) -> bool:
    """Whether marks that Markdown takes for emphasis are those of `2**3**4` or `__init__`."""
    is_in_word = all(it.isascii() and it.isalnum() for it in (before, inner[:1]))
    is_path = "/" in (before, after) and not inner[:1].isalnum()
    return is_in_word or is_path or (markup == "__" and inner.isidentifier())
