"""Showing a person every character of what they are asked to approve."""

import json


def visible(text: str) -> str:
    """Put JSON's escape in place of each character that is invisible, or reorders the others."""
    return "".join(it if it.isprintable() else json.dumps(it)[1:-1] for it in text)
