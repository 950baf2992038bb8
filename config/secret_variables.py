"""Which environment variables the settings name as holding secrets."""

from collections.abc import Iterator

from msgspec import Struct


def variables_in(value: object, named: bool = False) -> Iterator[str]:
    """By convention, `credentials` and the keys that end in `_env` name secrets' variables."""
    if isinstance(value, Struct):
        for key in value.__struct_fields__:
            if child := getattr(value, key):
                yield from variables_in(child, key == "credentials" or key.endswith("_env"))
    elif isinstance(value, dict | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from variables_in(child, named)
    elif named and isinstance(value, str):
        yield value
