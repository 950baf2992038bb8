"""An Assignment's Flow as people and programs see it."""

from datetime import datetime

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment
from ..merge_requests.rows import MERGE_REQUEST
from .facts import FlowMoved
from .rows import FlowPlace, flow_index

LISTED = 100


class MoveView(Struct, frozen=True):
    transition: str | None
    state: str
    note: str
    at: datetime


class FlowView(Struct, frozen=True):
    assignment_id: str
    flow: str
    state: str
    terminal: bool
    merge_request_id: str | None
    # The latest, oldest first.
    moves: list[MoveView]


def show_flow(reader: Reader, place: FlowPlace) -> FlowView:
    seqs = reader.scan(flow_index(place.id), limit=LISTED, newest_first=True)
    moves = [
        MoveView(fact.transition or None, fact.state, reader.text(it.seq), moment(it.at))
        for it in map(reader.record, reversed(seqs))
        if isinstance(fact := it.fact, FlowMoved)
    ]
    id, merge = ids.public(ids.ASSIGNMENT, place.id), place.merge_request
    return FlowView(
        assignment_id=id,
        flow=place.flow,
        state=place.state,
        terminal=place.terminal,
        merge_request_id=ids.optional(MERGE_REQUEST, merge),
        moves=moves,
    )
