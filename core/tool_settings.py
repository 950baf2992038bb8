"""The settings of the tools that reach outside the Host."""

from .section import Section


class Sandbox(Section, frozen=True):
    network: bool = False
    read_only: tuple[str, ...] = ()


class Shell(Section, frozen=True):
    """A named shell tool."""


class Web(Section, frozen=True):
    """What `web_fetch` may reach."""
