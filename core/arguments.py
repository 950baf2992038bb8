"""Reads the arguments that a model wrote for a call."""

from typing import Any

import msgspec
from msgspec import json

from .errors import Refusal
from .prompt import Call
from .tool import Tool


def parse_arguments(call: Call, tool: Tool) -> tuple[dict[str, Any], object]:
    try:
        given = json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
        if tool.arguments is dict:
            return given, given
        # Models write null for an argument that they mean to leave out.
        present = {name: value for name, value in given.items() if value is not None}
        return given, msgspec.convert(present, tool.arguments, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal("invalid", f"bad arguments for {tool.name}: {error}") from None
