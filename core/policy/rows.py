"""The cooldowns of Policy rules."""

from ..kernel.row import Row
from ..kernel.table import Table


class Cooldown(Row, frozen=True):
    """The id is `TRANSCRIPT/RULE`."""

    id: str
    until: float


COOLDOWNS = Table("cooldown", Cooldown)
