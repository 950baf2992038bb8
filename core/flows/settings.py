"""The settings of a Flow."""

from typing import Literal

from ..settings.section import Name, Section

WorkRole = Literal["worker", "coder", "reviewer"]

Guard = Literal["committed", "approved", "changes_requested"]


class Transition(Section, frozen=True):
    to: Name
    guard: Guard | None = None

    @property
    def is_taken_by_host(self) -> bool:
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
    """A Flow, as `flows/NAME.yaml` defines it."""

    start: Name
    states: dict[Name, FlowState]
    description: str = ""
    role: WorkRole = "worker"
    # Whether the Assignment works in a clone of its own, and has a merge request.
    clone: bool = False
    # The state to which a merge that failed, or a request after the end, sends it back.
    rework: Name | None = None
