"""The rows of watches, their tables and the names of their indexes."""

from typing import Literal

from msgspec import Struct, json

from ..kernel.reader import FORGOTTEN, Reader
from ..kernel.row import Row
from ..kernel.table import Table
from ..schedules.timing import Timing
from .settings import WatchKind

WatchState = Literal["active", "cancelled", "removed"]

# Every Source that a watch has made. The cause of each is its watch.
CHANGES_INDEX = "watch-change"


class WatchPlan(Struct, frozen=True, array_like=True, gc=False):
    """All of a watch that does not change, but for its Wording."""

    bot: str
    conversation: str
    kind: WatchKind
    timing: Timing
    # A watch from YAML has a name, and a hash of its entry.
    name: str = ""
    digest: str = ""
    trusted: bool = True
    # A person chose what it looks at, so it goes on even where the bot's tools would have to ask.
    approved: bool = True


class Wording(Struct, frozen=True):
    """The text of a watch's first Fact: what it looks at, and what to do about a change."""

    target: str
    text: str


class Watched(Row, frozen=True):
    id: int
    plan: WatchPlan
    set_at: float
    # The look after the last one that was recorded. Most looks that find no change are not.
    due: float
    # The first watch of the same target, which keeps what they have seen across edits of the YAML.
    memory: int
    # A hash of what it last saw, which is empty before the baseline; and the Fact with that text.
    digest: str = ""
    snapshot: int = 0
    state: WatchState = "active"
    changed_at: float | None = None
    # The Source that it last made.
    made: int = 0
    # The looks in a row that failed, up to the number that raises an Alert; and the last of them.
    failures: int = 0
    failure: int = 0


class SeenEntry(Row, frozen=True):
    """An entry of a feed that is no longer news. The id is `entry_id`."""

    id: str


def entry_id(watch: Watched, key: str) -> str:
    return f"{watch.memory}/{key}"


def wording_of(reader: Reader, watch: int) -> Wording:
    text = reader.record(watch).text
    return json.decode(text, type=Wording) if text else Wording(FORGOTTEN, FORGOTTEN)


def watches_index(state: WatchState, bot: str = "") -> str:
    return f"watch/{bot}/{state}"


def snapshots_index(watch: Watched) -> str:
    return f"watch-snapshot/{watch.memory}"


WATCHES = Table(
    "watch",
    Watched,
    "wch",
    # A watch from YAML stays live for as long as it is declared, even if it is cancelled.
    live=lambda row: row.state == "active" or (bool(row.plan.name) and row.state != "removed"),
    indexes=lambda row: (watches_index(row.state), watches_index(row.state, row.plan.bot)),
)
SEEN_ENTRIES = Table("watch_entry", SeenEntry)
