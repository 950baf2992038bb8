"""JSON to and from a server. Either side may hold lone surrogates, which msgspec refuses."""

import json
from typing import Any

import msgspec

Json = dict[str, Any]


def repair_surrogates(text: str) -> str:
    """Joins the halves of a character that was split, and replaces a half that is alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # The hook is for parts that are already encoded.
        plain = msgspec.to_builtins(value, enc_hook=msgspec.json.decode)
        text = json.dumps(plain, ensure_ascii=False)
        return msgspec.json.encode(json.loads(repair_surrogates(text)))


def decode(text: str) -> Any:
    """Raises ValueError if the text is not JSON."""
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)


def is_object(text: str) -> bool:
    """Whether the text is one JSON object that the strictest server would take."""
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except (ValueError, RecursionError):
        return False


def as_text(arguments: object) -> str:
    """Return a call's arguments as JSON text, since some servers send them as an object."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return encode(arguments).decode()
