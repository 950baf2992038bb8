"""The settings of a bot's work on tickets, and of Flows."""

from typing import Annotated, Literal

from msgspec import Meta

from ..section import Name, Section
from ..words import DM
from .words import Guard

WorkRole = Literal["worker", "coder", "reviewer"]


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


class Transition(Section, frozen=True):
    to: Name
    guard: Guard | None = None

    @property
    def is_the_hosts(self) -> bool:
        """The Host takes it when a reviewer gives that verdict."""
        return self.guard in ("approved", "changes_requested")


class FlowState(Section, frozen=True):
    instructions: str = ""
    transitions: dict[Name, Name | Transition] = {}
    terminal: bool = False

    @property
    def ways_out(self) -> dict[str, Transition]:
        return {
            name: Transition(way) if isinstance(way, str) else way
            for name, way in self.transitions.items()
        }


class Flow(Section, frozen=True):
    """flows/NAME.yaml."""

    start: Name
    states: dict[Name, FlowState]
    description: str = ""
    role: WorkRole = "worker"
    # Whether the Assignment works in a clone of its own, and has a merge request.
    clone: bool = False
    # The state to which a merge that failed, or a request after the end, sends it back.
    rework: Name | None = None
