"""A YAML file as a tree of text that knows its lines.

It is built from the parser's events, because PyYAML's own composer recurses in C with no limit.
"""

import re
from codecs import BOM_UTF8
from pathlib import Path

import yaml
from msgspec import Struct

from .files import read_bytes
from .problems import Invalid, Keys, Problem, problem

MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_CHARACTERS = 4 << 20

Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# JSON escapes an emoji as two of these. Only PyYAML's slower parser, in Python, accepts them.
SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
NULLS = {"", "~", "null", "Null", "NULL"}
CURLY = "\u2018\u2019\u201c\u201d\u201e"
UNSEEN = "\u00a0\u202f\u200b\u2060\ufeff\u3000"
RETYPE = "a no-break or invisible space; retype it as a plain space"


class Node(Struct, gc=False):
    """A YAML value, or None if it is empty. In a mapping, `line` is the line of its key."""

    file: str
    line: int
    value: "str | list[Node] | dict[str, Node] | None"
    plain: bool = False

    def get(self, key: str | int) -> "Node | None":
        """The child, unless it is absent or empty."""
        child = None
        if isinstance(self.value, dict):
            child = self.value.get(str(key))
        elif isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            child = self.value[key]
        return None if child is None or child.value is None else child

    def find(self, *keys: str | int) -> "Node":
        """The node at the key path, or the last one on the way that is written."""
        child = self.get(keys[0]) if keys else None
        return child.find(*keys[1:]) if child else self

    def problem(self, cause: str, keys: Keys = ()) -> Problem:
        return problem(self.file, self.line, cause, keys)

    def problem_at(self, keys: Keys, cause: str) -> Problem:
        return self.find(*keys).problem(cause, keys)


def read_tree(path: Path) -> Node:
    return parse_tree(read_bytes(path), str(path))


def parse_tree(data: bytes, file: str) -> Node:
    try:
        return Builder(data, file).document()
    except yaml.MarkedYAMLError as error:
        raise Invalid(syntax_problem(error, data, file)) from None
    except yaml.reader.ReaderError as error:
        cause = f"not text ({error.reason}); save the file as UTF-8"
        raise Invalid(problem(file, data.count(b"\n", 0, error.position) + 1, cause)) from None
    except (ValueError, OverflowError):
        cause = "a `\\U` escape is no character; put text with backslashes in 'single quotes'"
        raise Invalid(problem(file, 1, cause)) from None


def syntax_problem(error: yaml.MarkedYAMLError, data: bytes, file: str) -> Problem:
    said, context = error.problem or "", error.context or ""
    unclosed = "flow" in context or "quoted" in context or "simple key" in context
    mark = error.context_mark if unclosed else error.problem_mark
    index = mark.line if mark else 0
    line = b"".join(data.split(b"\n")[index : index + 1]).replace(b"\0", b"")
    if re.match(rb"[ -]*\t", line):
        fix = "indent with spaces, not tabs"
    elif line.startswith(b"```"):
        fix = "remove the ``` lines that came with the copied text"
    elif any(space.encode() in line.removeprefix(BOM_UTF8) for space in UNSEEN):
        fix = RETYPE
    elif "escape" in said or "hexdecimal" in said:
        fix = "put text with backslashes in 'single quotes'"
    elif "simple key" in context:
        fix = "write `key: value`, with a space after the colon"
    elif unclosed:
        fix = "close the bracket or quote that opens here, and quote text that holds , [ ] { }"
    else:
        fix = "check the indentation, and quote text that holds `: ` or starts with a symbol"
    return problem(file, index + 1, f"not valid YAML ({said}); {fix}")


class Builder:
    """Builds the tree, counting an alias's content at each use so that expansion is bounded."""

    def __init__(self, data: bytes, file: str) -> None:
        self.has_surrogates = bool(SURROGATE.search(data.replace(b"\0", b"")))
        self.next = (yaml.BaseLoader if self.has_surrogates else Parser)(data).get_event
        self.file = file
        self.anchors: dict[str, Node] = {}
        self.values = self.characters = 0

    def document(self) -> Node:
        root = Node(self.file, 1, None)
        while not isinstance(event := self.next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                node = self.node(event, 0)
                if node.value is not None and root.value is not None:
                    raise Invalid(node.problem("a second YAML document; remove the `---` above"))
                root = root if node.value is None else node
        return root

    def node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent) and event.start_mark
        node = Node(self.file, event.start_mark.line + 1, None)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), node, depth)
        tag = getattr(event, "tag", None)
        if tag and not tag.endswith((":str", ":int", ":float", ":bool", ":seq", ":map")):
            raise Invalid(node.problem("YAML tags are not read; quote text that starts with `!`"))
        if isinstance(event, yaml.ScalarEvent):
            node.plain = not event.style and not (tag and tag.endswith(":str"))
            text = joined(node, event.value) if self.has_surrogates else event.value
            node.value = None if node.plain and text in NULLS else text
            check_text(node, text)
        self.count(node, depth)
        if isinstance(event, yaml.SequenceStartEvent):
            node.value = self.items(depth + 1)
        elif isinstance(event, yaml.MappingStartEvent):
            node.value = self.pairs(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, place: Node, depth: int) -> Node:
        if name not in self.anchors:
            cause = "this alias has no finished anchor above it; quote text that starts with `*`"
            raise Invalid(place.problem(cause))
        place.value, place.plain = self.anchors[name].value, self.anchors[name].plain
        self.count(place, depth)
        return place

    def count(self, node: Node, depth: int) -> None:
        self.values += 1
        if depth > MAX_DEPTH:
            raise Invalid(node.problem(f"nested more than {MAX_DEPTH} deep; flatten it"))
        if isinstance(node.value, str):
            self.characters += len(node.value)
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            size = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise Invalid(node.problem(f"over {size}, with aliases expanded; make it smaller"))
        if isinstance(node.value, dict | list):
            for child in node.value.values() if isinstance(node.value, dict) else node.value:
                self.count(child, depth + 1)

    def items(self, depth: int) -> list[Node]:
        items = []
        while not isinstance(event := self.next(), yaml.SequenceEndEvent):
            items.append(self.node(event, depth))
        return [item for item in items if item.value is not None]

    def pairs(self, depth: int) -> dict[str, Node]:
        pairs: dict[str, Node] = {}
        while not isinstance(event := self.next(), yaml.MappingEndEvent):
            key, child = self.node(event, depth), self.node(self.next(), depth)
            name = key.value
            if not isinstance(name, str):
                raise Invalid(key.problem("a key must be a word; quote text that starts with `{`"))
            if name in pairs:
                cause = f"`{name}` is repeated (first on line {pairs[name].line}); keep one"
                raise Invalid(key.problem(cause))
            if key.plain and child.value is None and ":" in name:
                raise Invalid(key.problem("write `key: value`, with a space after the colon"))
            child.line = key.line
            pairs[name] = child
        return merged(pairs.pop("<<"), pairs) if "<<" in pairs else pairs


def merged(sources: Node, own: dict[str, Node]) -> dict[str, Node]:
    for source in sources.value if isinstance(sources.value, list) else [sources]:
        if not isinstance(source.value, dict):
            raise Invalid(sources.problem("`<<` takes the alias of a mapping, or a list of them"))
        for name, child in source.value.items():
            if name not in own or own[name].value is None:
                own[name] = child
    return own


def joined(node: Node, text: str) -> str:
    """The text with each pair of surrogates as the character that it stands for."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        cause = "a `\\u` escape is half of a character; type the character itself"
        raise Invalid(node.problem(cause)) from None


def check_text(node: Node, text: str) -> None:
    """Refuses what a word processor leaves behind, which YAML would read as part of the value."""
    if "\0" in text:
        raise Invalid(node.problem("text cannot hold a NUL character; remove it"))
    if not node.plain or text.isascii():
        return
    if text[0] in CURLY and text[-1] in CURLY:
        raise Invalid(node.problem('curly quotes do not quote in YAML; use straight ones (")'))
    if text[0] in UNSEEN or text[-1] in UNSEEN or re.match(f"[\\w-]+:[{UNSEEN}]", text):
        raise Invalid(node.problem(RETYPE))
