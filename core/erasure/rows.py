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


class Forgetting(Row, frozen=True):
    """How far a `forget` has got that is too large for one commit."""

    id: int
    bot: str
    conversation: str
    by: str
    # The Source to forget; or 0, for all of the Conversation up to the Fact `through`.
    source: int = 0
    through: int = 0
    after: int = 0
    # The transcripts that hold a copy of the Source.
    transcripts: tuple[str, ...] = ()
    erased: int = 0
    is_done: bool = False
    # Its last pass.
    seq: int = 0
    # If set, it erases what this index lists up to `through`, and nothing else.
    index: str = ""


FORGETTINGS = Table("forgetting", Forgetting, live=lambda row: not row.is_done)
