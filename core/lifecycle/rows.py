"""The Host's own row."""

from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.table import Table
from ..prompt import Usage

STARTS_INDEX = "start"


class HostRow(Row, frozen=True):
    id: str = "host"
    paused: bool = False
    stopped_cleanly: bool = True
    started_at: float = 0
    # The use of all bots together, as a Bot has its own.
    day: int = 0
    usage: Usage = Usage()
    money: float = 0


HOSTS = Table("host", HostRow, live=lambda row: True)

_NEW_HOST = HostRow()


def host_row(reader: Reader) -> HostRow:
    return reader.get(HOSTS, _NEW_HOST.id) or _NEW_HOST
