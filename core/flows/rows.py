"""Where each Assignment stands in its Flow."""

from ..kernel.row import Row
from ..kernel.table import Table


class FlowPlace(Row, frozen=True):
    """Where an Assignment stands in its Flow. The id is the Assignment's."""

    id: int
    flow: str
    state: str
    terminal: bool
    merge_request: int = 0


def flow_index(assignment: int) -> str:
    """The Facts of its Flow and of its merge request."""
    return f"flow/{assignment}"


FLOW_PLACES = Table("flow_place", FlowPlace)
