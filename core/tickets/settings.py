"""The settings of a bot's work on tickets."""

from typing import Annotated

from msgspec import Meta

from ..flows.settings import WorkRole
from ..kernel.vocabulary import DM
from ..settings.section import Name, Section


class Tickets(Section, frozen=True):
    """What a bot may do with tickets."""

    # Patterns of the Conversations in which it sees every ticket, and not only their own.
    see_all_in: tuple[str, ...] = (DM, "ticket:*")
    # Patterns of the bots to which it may delegate.
    delegate_to: tuple[str, ...] = ("*",)
    # The roles that it may give an Assignment; the first is the default.
    roles: Annotated[tuple[WorkRole, ...], Meta(min_length=1)] = ("worker",)
    # The Flows in which it may start one.
    flows: tuple[Name, ...] = ()
    # The branch into which work is merged; if empty, the one that is checked out.
    target: str = ""
    # A shell command that must pass on the merged tree.
    check: str = ""
