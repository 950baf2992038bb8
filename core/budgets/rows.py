"""What was spent on each earlier day."""

from ..kernel.row import Row
from ..kernel.table import Table
from ..prompt import Usage


class Day(Row, frozen=True):
    """A bot's use on a day before that of its row. The id is `BOT/DAY`."""

    id: str
    usage: Usage
    money: float


DAYS = Table("day", Day)
