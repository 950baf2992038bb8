"""The settings of a bot's work on tickets."""

from ..section import Section
from ..words import DM


class Tickets(Section, frozen=True):
    """What a bot may do with tickets."""

    # Patterns of the Conversations in which it sees every ticket, and not only their own.
    see_all_in: tuple[str, ...] = (DM, "ticket:*")
    # Patterns of the bots to which it may delegate.
    delegate_to: tuple[str, ...] = ("*",)
    # The Flow of each Assignment that it creates, unless it names another.
    flow: str = ""
    # The branch into which work is merged; if empty, the one that is checked out.
    target: str = ""
    # A shell command that must pass on the merged tree.
    check: str = ""
