"""An Alert's row, its table and its indexes."""

from typing import Literal

from ..kernel.row import Row
from ..kernel.table import Table
from ..settings.setup import digest_of

AlertState = Literal["open", "cleared"]


class Alert(Row, frozen=True):
    id: int
    cause: str
    # Empty if it is about the whole Host.
    bot: str
    opened_at: float
    raised_at: float
    # The record that holds the Host's own words.
    text: int
    # A record whose text says more, such as a provider's error. It can be erased.
    detail: int = 0
    count: int = 1
    cleared_at: float | None = None
    # What the owner was last told, and when. Before any message they take all to be well.
    told: AlertState = "cleared"
    told_at: float = 0
    # How many times they have been told that it cleared.
    all_clears: int = 0

    @property
    def state(self) -> AlertState:
        return "open" if self.cleared_at is None else "cleared"


def alerts_index(state: AlertState) -> str:
    return f"alert/{state}"


def cause_index(cause: str) -> str:
    return f"alert/cause/{digest_of(cause.encode())}"


ALERTS = Table(
    "alert",
    Alert,
    prefix="alr",
    live=lambda row: "open" in (row.state, row.told),
    indexes=lambda row: (alerts_index(row.state), cause_index(row.cause)),
)
