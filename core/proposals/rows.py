"""The rows of the changes that bots propose to their own skills and profiles."""

from typing import Literal

from msgspec import Struct

from ..kernel.row import Row
from ..kernel.table import Table

Part = Literal["skill", "persona", "policy", "schedules"]


class Edit(Struct, frozen=True):
    """A change to one part of a bot. An empty `text` removes what `name` names."""

    part: Part
    name: str
    text: str
    description: str = ""


class Revision(Row, frozen=True):
    """The id is the Fact whose text is its Edit. It is live until it takes effect or never will."""

    id: int
    approval: int
    is_over: bool = False


REVISIONS = Table("revision", Revision, live=lambda row: not row.is_over)
