"""What a type annotation asks of a YAML value, and how to say so."""

from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Meta, Struct, structs

NOUNS = {
    str: "text",
    int: "a whole number in plain digits",
    float: "a number in plain digits",
    bool: "true or false",
    datetime: "a date and time, such as 2030-01-31T08:00:00Z",
    date: "a date, such as 2030-01-31",
    time: "a time, such as 08:00:00",
}
BOUNDS = {
    "ge": "at least {}",
    "gt": "more than {}",
    "le": "at most {}",
    "lt": "less than {}",
    "multiple_of": "a multiple of {}",
    "min_length": "of length {} or more",
    "max_length": "of length {} or less",
    "pattern": "matching {}",
}


@dataclass(frozen=True)
class Shape:
    """One member of a union: `base` is its class, or Literal, or Any."""

    annotation: Any
    base: Any
    arguments: tuple[Any, ...]
    metas: tuple[Meta, ...]
    form: Literal["scalar", "list", "mapping"]

    def words(self) -> str:
        if self.base is Literal:
            return ", ".join(f"`{choice}`" for choice in self.arguments)
        noun = {"list": "a list", "mapping": "a mapping of `key: value`"}.get(self.form)
        bounds = [
            phrase.format(bound)
            for meta in self.metas
            for name, phrase in BOUNDS.items()
            if (bound := getattr(meta, name)) is not None
        ]
        described = [meta.description for meta in self.metas if meta.description]
        if described and any(meta.pattern for meta in self.metas):
            return described[-1]
        words = ", ".join([noun or NOUNS.get(self.base, "a valid value"), *bounds])
        return f"{words} ({described[-1]})" if described else words


@cache
def shapes(annotation: Any, metas: tuple[Meta, ...] = ()) -> tuple[Shape, ...]:
    base, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if base is Annotated:
        return shapes(arguments[0], (*metas, *(m for m in arguments[1:] if isinstance(m, Meta))))
    if base in (Union, UnionType):
        return tuple(s for each in arguments if each is not NoneType for s in shapes(each, metas))
    whole = Annotated[annotation, *metas] if metas else annotation
    if base in (tuple, list, set, frozenset):
        return (Shape(whole, base, arguments=arguments or (Any, ...), metas=metas, form="list"),)
    if base is dict or (isinstance(base, type) and issubclass(base, Struct)):
        return (Shape(whole, base, arguments=arguments or (str, Any), metas=metas, form="mapping"),)
    return (Shape(whole, base, arguments=arguments, metas=metas, form="scalar"),)


@cache
def fields(struct: type[Struct]) -> dict[str, structs.FieldInfo]:
    return {field.encode_name: field for field in structs.fields(struct)}
