"""`data/environment`, the home's secrets, for a Host that systemd did not start."""

import os
from io import StringIO
from pathlib import Path

from ..core.errors import Mistake


def read_environment(home: Path) -> dict[str, str]:
    file = home / "data" / "environment"
    try:
        data = file.read_bytes()
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        # A file for root alone is one that systemd reads on the Host's behalf.
        return {}
    from dotenv import dotenv_values

    from ..config.files import decode

    try:
        text = decode(data, "strict")
    except UnicodeError:
        raise Mistake(f"{file} is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise Mistake(f"{file} has a zero byte; save it as UTF-8 text")
    values = dotenv_values(stream=StringIO(text, newline=None), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def load_environment(home: Path) -> None:
    """A variable that is already set keeps its value."""
    for name, value in read_environment(home).items():
        if not os.environ.get(name):
            os.environ[name] = value
