"""The settings of a bot's work on tickets."""

from ..section import Section


class Tickets(Section, frozen=True):
    """What a bot may do with tickets."""
