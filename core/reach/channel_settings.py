"""The settings of a chat channel."""

from ..section import Section


class Channel(Section, frozen=True):
    """A chat channel."""
