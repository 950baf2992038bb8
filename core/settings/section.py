"""What every part of the settings is made of."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=100 * 366 * 86400)]
Name = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z",
        description="a name of at most 64 letters, digits, '.', '_' and '-'",
    ),
]
EnvName = Annotated[
    str,
    Meta(
        # Many keys are valid names, but no real name has 24 letters and digits in a row.
        pattern=r"^(?!.*[A-Za-z0-9]{24})[A-Za-z_][A-Za-z0-9_]{0,127}\Z",
        description="the name of an environment variable, not the secret itself",
    ),
]

Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]+\S*\Z", description="an http(s):// URL")]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping in a YAML file. `__post_init__` raises ValueError for what types cannot say."""
