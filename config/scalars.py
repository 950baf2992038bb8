"""YAML text as the number, truth value or time that a setting wants."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal

import msgspec

from .shapes import Shape

NUMBER = re.compile(r"[-+]?([0-9][0-9_]{0,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([eE][-+]?[0-9]{1,2})?")
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def scalar(text: str, shape: Shape) -> Any:
    """Raises ValueError if the text is not of that shape."""
    if shape.base is Literal:
        return shape.arguments[[str(choice) for choice in shape.arguments].index(text)]
    value: object = text
    if shape.base is bool:
        value = TRUTH.get(text.lower())
    elif shape.base is int:
        value = whole(text)
    elif shape.base is float:
        value = float(number(text))
    elif shape.base in (datetime, date, time):
        value = shape.base.fromisoformat(text)
    return msgspec.convert(value, shape.annotation)


def number(text: str) -> Decimal:
    if not NUMBER.fullmatch(text):
        raise ValueError("not a number")
    return Decimal(text.replace("_", ""))


def whole(text: str) -> int:
    exact = number(text)
    # 10.000 is ten thousand in much of the world, so it is not read as ten.
    if exact != int(exact) or abs(exact) >= 1 << 63 or re.search(r"\.\d{3}$", text):
        raise ValueError("not a whole number")
    return int(exact)


def untyped(text: str) -> object:
    """Read unquoted text as a JSON number or truth value if it is one, or else as text."""
    if text.lower() in ("true", "false"):
        return TRUTH[text.lower()]
    if not NUMBER.fullmatch(text) or re.match(r"[-+]?0[0-9_]", text):
        return text
    exact = number(text)
    return int(exact) if "." not in text and exact == int(exact) else float(exact)
