"""What a call needs, in the terms in which rules allow it and people grant it."""

from typing import Literal

from msgspec import Struct

# `command` and `host` are for tools to name. A tool that names no needs has its `arguments` as its
# one need, and a grant for one Assignment widens that to the `tool`.
NeedKind = Literal["command", "host", "arguments", "tool"]

Rule = Literal[
    # The profile's `allow` or `ask` for the tool decides.
    "profile",
    # A rule allows it, as `allow` would: an outsider's text still makes it ask (rule 29).
    "allow",
    # A rule allows it, even after an outsider's text.
    "exempt",
    # It takes an approval or a grant, even if the tool is `allow`.
    "ask",
]


class Need(Struct, frozen=True):
    """One thing that a call needs. The call runs unasked only if each is allowed or granted.

    A grant covers the same `value` for the same tool, character for character. So a command is
    given whole, and a host in one spelling: in lower case, with its port unless that is the usual.
    """

    kind: NeedKind
    value: str
    rule: Rule = "profile"
