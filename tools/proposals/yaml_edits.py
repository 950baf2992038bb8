"""Changes one setting in a YAML file's text, and leaves every other character as it was.

A YAML library would write the whole file again in its own layout. This replaces only the spans of
the values that differ, so the caller must parse the result to see that it says what was meant.
"""

import json
import re

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

# A span of the text, and what takes its place.
Splice = tuple[int, int, str]

_PLAIN = re.compile(r"\w[\w./+-]*( [\w./+-]+)*", re.ASCII)


def compose(text: str) -> Node | None:
    node: Node | None = yaml.compose(text, yaml.BaseLoader)
    return node


def text_node(text: str) -> ScalarNode:
    return ScalarNode("", text, style='"')


def child(mapping: Node | None, key: str) -> Node | None:
    pairs = mapping.value if isinstance(mapping, MappingNode) else []
    return next((value for name, value in pairs if name.value == key), None)


def set_key(text: str, key: str, value: Node) -> str:
    """Sets a key at the top of the file."""
    root = compose(text)
    if not isinstance(root, MappingNode):
        return _splice(text, [_add_lines(text, len(text), _pair(key, value, 0))])
    return _splice(text, _set(text, root, key, value))


def set_entry(text: str, key: str, name: str, entry: Node | None) -> str:
    """Replaces, adds or removes the mapping with this `name` in the list under a top key."""
    entries = child(compose(text), key)
    items: list[Node] = entries.value if isinstance(entries, SequenceNode) else []
    old = next((it for it in items if (own := child(it, "name")) and own.value == name), None)
    if old and entry:
        return _splice(text, _patch(text, old, entry))
    if not (old or entry):
        return text
    if not (isinstance(entries, SequenceNode) and items and not entries.flow_style):
        kept = [it for it in items if it is not old] + ([entry] if entry else [])
        return set_key(text, key, SequenceNode("", kept))
    if old:
        return _splice(text, [_remove_lines(text, text.rindex("-", 0, _start(old)), _end(old))])
    assert entry
    column = entries.start_mark.column
    return _splice(text, [_add_lines(text, _end(entries), _item(entry, column))])


def _patch(text: str, old: Node, new: Node) -> list[Splice]:
    if _value(old) == _value(new):
        return []
    if not (isinstance(old, MappingNode) and isinstance(new, MappingNode)):
        return [(_start(old), _end(old), _flow(new))]
    gone = [(key, value) for key, value in old.value if child(new, key.value) is None]
    # The first key shares its line with the list's dash, so that line cannot simply go.
    if gone and (old.flow_style or gone[0] == old.value[0]):
        lines = "\n".join(_pair(it.value, value, old.start_mark.column) for it, value in new.value)
        return [(_start(old), _end(old), _flow(new) if old.flow_style else lines.lstrip())]
    splices = [it for key, value in new.value for it in _set(text, old, key.value, value)]
    return splices + [_remove_lines(text, _start(key), _end(value)) for key, value in gone]


def _set(text: str, mapping: MappingNode, key: str, new: Node) -> list[Splice]:
    found = next(((name, old) for name, old in mapping.value if name.value == key), None)
    if found is None and mapping.flow_style:
        end = _end(mapping.value[-1][1]) if mapping.value else _start(mapping) + 1
        return [(end, end, f"{', ' if mapping.value else ''}{_word(key)}: {_flow(new)}")]
    column = mapping.value[0][0].start_mark.column
    if found is None:
        return [_add_lines(text, _end(mapping), _pair(key, new, column))]
    name, old = found
    if _value(old) == _value(new) or (isinstance(old, MappingNode) and type(new) is type(old)):
        return _patch(text, old, new)
    end = max(_end(old), text.index(":", name.end_mark.index) + 1)
    if mapping.flow_style:
        return [(_start(name), end, f"{_word(key)}: {_flow(new)}")]
    first, *rest = _pair(key, new, column).lstrip().split("\n")
    # A comment beside the old value stays on the key's line, where it cannot join a block of text.
    line_end = _line_end(text, end)
    is_block = isinstance(old, ScalarNode) and old.style in ("|", ">")
    beside = text[_start(old) : _line_end(text, _start(old))] if is_block else text[end:line_end]
    return [(_start(name), line_end, "\n".join([first + beside.lstrip("|>+-0123456789"), *rest]))]


def _start(node: Node) -> int:
    return int(node.start_mark.index)


def _end(node: Node) -> int:
    """Where its own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, MappingNode) and not node.flow_style:
        return _end(node.value[-1][1])
    if isinstance(node, SequenceNode) and not node.flow_style:
        return _end(node.value[-1])
    mark = node.end_mark
    return len(str(mark.buffer)[: mark.index].rstrip())


def _line_end(text: str, index: int) -> int:
    end = text.find("\n", index)
    return len(text) if end < 0 else end


def _add_lines(text: str, after: int, lines: str) -> Splice:
    end = _line_end(text, after)
    return end, end, f"{lines}\n" if not text or text[end - 1] == "\n" else f"\n{lines}"


def _remove_lines(text: str, start: int, end: int) -> Splice:
    return max(text.rfind("\n", 0, start), 0), _line_end(text, end), ""


def _splice(text: str, splices: list[Splice]) -> str:
    # The last goes first, so that the others' places hold, and their order too.
    for start, end, new in sorted(splices, key=lambda it: it[:2])[::-1]:
        text = text[:start] + new + text[end:]
    return text


def _value(node: Node) -> object:
    if isinstance(node, MappingNode):
        return {key.value: _value(value) for key, value in node.value}
    return list(map(_value, node.value)) if isinstance(node, SequenceNode) else node.value


def _pair(key: str, value: Node, column: int) -> str:
    head, inner = f"{' ' * column}{_word(key)}:", " " * (column + 2)
    if isinstance(value, SequenceNode) and any(isinstance(it, MappingNode) for it in value.value):
        return "\n".join([head, *(_item(it, column + 2) for it in value.value)])
    if isinstance(value, ScalarNode) and "\n" in value.value and value.value == value.value.strip():
        lines = value.value.split("\n")
        if all(line.isprintable() for line in lines):
            return "\n".join([f"{head} |-", *(line and inner + line for line in lines)])
    return f"{head} {_flow(value)}"


def _item(entry: Node, column: int) -> str:
    lines = "\n".join(_pair(key.value, value, column + 2) for key, value in entry.value)
    return f"{' ' * column}- {lines.lstrip()}"


def _flow(node: Node) -> str:
    if isinstance(node, MappingNode):
        return "{" + ", ".join(f"{_word(k.value)}: {_flow(v)}" for k, v in node.value) + "}"
    if isinstance(node, SequenceNode):
        return "[" + ", ".join(map(_flow, node.value)) + "]"
    assert isinstance(node, ScalarNode)
    if node.style:
        return _quoted(node.value)
    return "null" if node.value in ("", "~") else _word(node.value)


def _word(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else _quoted(text)


def _quoted(text: str) -> str:
    written = json.dumps(text, ensure_ascii=False)
    return "".join(it if it.isprintable() else f"\\U{ord(it):08x}" for it in written)
