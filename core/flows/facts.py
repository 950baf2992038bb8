"""Facts about Flows."""

from ..assignments.rows import ASSIGNMENTS
from ..kernel.reader import Reader
from ..kernel.record import Fact, Place
from ..kernel.state import State
from .rows import FLOW_PLACES, FlowPlace, flow_index


class FlowMoved(Fact, frozen=True, tag="flow_moved"):
    """Text: the Assignment's note. `transition` is empty at the start, and for rework."""

    text_owner = "conversation"

    assignment: int
    flow: str
    state: str
    terminal: bool
    transition: str

    def apply(self, state: State, seq: int, at: float) -> None:
        old = state.get(FLOW_PLACES, self.assignment)
        state.put(
            FLOW_PLACES,
            FlowPlace(
                id=self.assignment,
                flow=self.flow,
                state=self.state,
                terminal=self.terminal,
                merge_request=old.merge_request if old else 0,
            ),
        )
        state.link(flow_index(self.assignment), seq)

    def place(self, reader: Reader) -> Place:
        assignment = reader.need(ASSIGNMENTS, self.assignment)
        return Place(assignment.bot, assignment.conversation)
