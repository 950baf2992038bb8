"""A bot's row: its count of Turns, its pause, and what it has spent today."""

from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.table import Table
from ..prompt import Usage


class Bot(Row, frozen=True):
    id: str
    turns: int = 0
    paused: bool = False
    # The UTC day, counted from 1970, that `usage` and `money` are for.
    day: int = 0
    usage: Usage = Usage()
    money: float = 0
    # The day and the budget that the Host last announced as spent, so that it does so once.
    told_spent: str = ""
    # The Conversations that were told that their chain of Turns is at its bound.
    told_chain: tuple[str, ...] = ()


BOTS = Table("bot", Bot, live=lambda row: True)


def bot_row(reader: Reader, name: str) -> Bot:
    return reader.get(BOTS, name) or Bot(name)
