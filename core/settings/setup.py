"""What the rules are given: the home, and each role's prompt and tools."""

from fnmatch import fnmatchcase
from hashlib import blake2b
from typing import Protocol

from msgspec import Struct, json

from ..kernel.vocabulary import Permission, Role
from ..prompt import Prompt
from ..tickets.vocabulary import ticket_in
from ..tool import Tool
from .home import Home
from .profile import Profile


class Kit(Struct, frozen=True):
    """What one role of one bot is told and offered."""

    prompt: Prompt
    digest: str
    size_bytes: int
    tools: dict[str, Tool]
    # The same tools with a shorter system prompt, for Conversations that are not a ticket's.
    outside_tickets: "Kit | None" = None

    def within(self, conversation: str) -> "Kit":
        if self.outside_tickets and not ticket_in(conversation):
            return self.outside_tickets
        return self

    @classmethod
    def of(cls, prompt: Prompt, tools: dict[str, Tool]) -> "Kit":
        encoded = json.encode(prompt)
        return cls(prompt, digest_of(encoded), len(encoded), tools)


class Setup(Protocol):
    @property
    def home(self) -> Home: ...

    def kit(self, bot: str, role: Role) -> Kit: ...

    def is_ready(self, bot: str) -> bool:
        """False for the moment in which the bot's tools are not yet known."""


def digest_of(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


def permission_for(profile: Profile, tool: Tool) -> Permission:
    """The profile's entry for that name; else its longest pattern that fits; else the default.

    A tool that always asks can be denied, but not allowed.
    """
    written = _written_permission(profile, tool)
    return "ask" if tool.always_asks and written == "allow" else written


def _written_permission(profile: Profile, tool: Tool) -> Permission:
    if tool.name in profile.tools:
        return profile.tools[tool.name]
    patterns = [] if tool.exempt else [p for p in profile.tools if fnmatchcase(tool.name, p)]
    return profile.tools[max(patterns, key=len)] if patterns else tool.default


def window_tokens(home: Home, bot: str, role: Role) -> int:
    """The smallest window among the role's models, since any of them may get the request."""
    names, models = home.profiles[bot].model_names(role), home.settings.models
    if len(names) == 1:
        return models[names[0]].context_tokens
    return min([models[name].context_tokens for name in names])
