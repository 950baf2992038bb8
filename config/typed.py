"""A YAML tree as a value of a msgspec type. The type decides what each scalar means."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from .pasted_mcp import refuse_pasted
from .problems import Invalid, Keys, Problem, advice, nearest
from .scalars import scalar, untyped
from .shapes import Shape, fields, shapes
from .tree import Node, read_tree

T = TypeVar("T")
MAX_PROBLEMS = 100


def load(path: Path, kind: type[T]) -> tuple[T, Node]:
    """Return the file's value, and its tree, in which later checks can look up a line."""
    tree = read_tree(path)
    return decode(tree, kind), tree


def decode(tree: Node, kind: type[T]) -> T:
    root = Node(tree.file, tree.line, {}) if tree.value is None else tree
    return cast(T, value_of(root, kind, ()))


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Record a problem and go on, so that one run shows them all."""
    try:
        yield
    except Invalid as invalid:
        problems += invalid.problems


def value_of(node: Node, annotation: Any, keys: Keys) -> Any:
    options = shapes(annotation)
    if options[0].base in (Any, object):
        return anything(node)
    if isinstance(node.value, dict):
        if mappings := [shape for shape in options if shape.form == "mapping"]:
            shape = tagged(node, mappings, keys)
            read = dictionary if shape.base is dict else section
            return read(node, node.value, shape, keys)
        raise Invalid(node.problem(expected(node, options), keys))
    if isinstance(node.value, str):
        for shape in scalar_order(node, options):
            with suppress(ValueError):
                return scalar(node.value, shape)
    lists = [shape for shape in options if shape.form == "list"]
    if lists and isinstance(node.value, list):
        return sequence(node, node.value, lists[0], keys)
    if lists and all(shape.form != "scalar" for shape in options):
        return sequence(node, [node], lists[0], keys)
    raise Invalid(node.problem(expected(node, options), keys))


def scalar_order(node: Node, options: tuple[Shape, ...]) -> list[Shape]:
    """Where text or a number will do, it is a number only if it is written as one."""
    scalars = [shape for shape in options if shape.form == "scalar"]
    if len(scalars) > 1:
        is_text = isinstance(anything(node), str)
        scalars.sort(key=lambda shape: (shape.base is str) != is_text)
    return scalars


def expected(node: Node, options: tuple[Shape, ...]) -> str:
    """Say what was expected without quoting the value, which may be a secret."""
    choices = [str(word) for shape in options if shape.base is Literal for word in shape.arguments]
    cause = f"must be {'one of ' if choices else ''}{' or '.join(s.words() for s in options)}"
    if isinstance(node.value, str) and (close := nearest(node.value, choices)):
        return f"{cause}; did you mean `{close}`?"
    if isinstance(node.value, dict) and options[0].form == "list":
        return f"{cause}; start each item with `- `"
    if not isinstance(node.value, str) and options[0].base is str:
        return f"{cause}; quote text that holds `: ` or starts with a bracket"
    return cause


def anything(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: anything(child) for key, child in node.value.items() if node.get(key)}
    if isinstance(node.value, list):
        return [anything(child) for child in node.value]
    return untyped(node.value) if node.plain and node.value else node.value


def tagged(node: Node, mappings: list[Shape], keys: Keys) -> Shape:
    if len(mappings) == 1:
        return mappings[0]
    field = mappings[0].base.__struct_config__.tag_field
    by_tag = {shape.base.__struct_config__.tag: shape for shape in mappings}
    if not (tag := node.get(field)):
        raise Invalid(node.problem(f"add `{field}`, one of: {', '.join(by_tag)}", keys))
    return by_tag[value_of(tag, Literal[tuple(by_tag)], (*keys, field))]


def sequence(node: Node, items: list[Node], shape: Shape, keys: Keys) -> Any:
    kinds = shape.arguments
    if shape.base is not tuple or kinds[-1] is ...:
        kinds = kinds[:1] * len(items)
    if len(kinds) != len(items):
        raise Invalid(node.problem(f"must be a list of {len(kinds)} items", keys))
    values, problems = [], list[Problem]()
    for index, (item, kind) in enumerate(zip(items, kinds, strict=True)):
        with collecting(problems):
            values.append(value_of(item, kind, (*keys, index)))
        stop_at(MAX_PROBLEMS, problems)
    stop_at(1, problems)
    return sized(node, shape.base(values), shape, keys)


def dictionary(node: Node, pairs: dict[str, Node], shape: Shape, keys: Keys) -> Any:
    key_kind, kind = shape.arguments
    values, problems = {}, list[Problem]()
    for name, child in pairs.items():
        with collecting(problems):
            key = value_of(Node(child.file, child.line, name), key_kind, (*keys, name))
            if child.value is not None:
                values[key] = value_of(child, kind, (*keys, name))
        stop_at(MAX_PROBLEMS, problems)
    stop_at(1, problems)
    return sized(node, values, shape, keys)


def sized(node: Node, values: Any, shape: Shape, keys: Keys) -> Any:
    for meta in shape.metas:
        if not (meta.min_length or 0) <= len(values) <= (meta.max_length or len(values)):
            raise Invalid(node.problem(f"must be {shape.words()}", keys))
    return values


def section(node: Node, pairs: dict[str, Node], shape: Shape, keys: Keys) -> Any:
    refuse_pasted(node, keys)
    known = fields(shape.base)
    values, problems = {}, list[Problem]()
    misspelt = set()
    for name, child in pairs.items():
        if name in known and child.value is not None:
            with collecting(problems):
                values[known[name].name] = value_of(child, known[name].type, (*keys, name))
        elif name not in known and name != shape.base.__struct_config__.tag_field:
            problems.append(child.problem(f"unknown key `{name}`; {advice(name, known)}", keys))
            misspelt.add(nearest(name, known))
        stop_at(MAX_PROBLEMS, problems)
    for name, field in known.items():
        if field.required and not node.get(name) and name not in misspelt:
            wanted = " or ".join(each.words() for each in shapes(field.type))
            problems.append(node.problem(f"`{name}` is missing; add it ({wanted})", keys))
    stop_at(1, problems)
    try:
        return shape.base(**values)
    except ValueError as error:
        named = (word for word in str(error).split("`")[1::2] if node.get(word))
        raise Invalid(node.find(next(named, "")).problem(str(error), keys)) from None


def stop_at(count: int, problems: list[Problem]) -> None:
    if len(problems) >= count:
        raise Invalid(*problems)
