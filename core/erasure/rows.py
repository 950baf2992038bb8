"""The index of erasures, and how far retention has swept the journal."""

from ..kernel.row import Row
from ..kernel.table import Table

ERASURES_INDEX = "erasure"


class Sweep(Row, frozen=True):
    """How far the journal is swept for the bots that share a period. The id is their hash."""

    id: str
    seq: int
    at: float


SWEEPS = Table("sweep", Sweep)
