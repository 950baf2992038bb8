"""What has followed from the Facts since the checkpoint: all that the next one has to write."""

from collections import defaultdict
from itertools import starmap
from typing import Any

from ..core.kernel.record import Commit
from ..core.kernel.row import Key, Row
from ..core.kernel.table import Table
from .codec import index_key

Rows = defaultdict[Table[Any], dict[Key, Any]]


class Changes:
    """The changed rows and new index entries. Old versions are dropped, to spare the collector."""

    def __init__(self) -> None:
        self.rows: Rows = defaultdict(dict)
        # The checkpoint's version of each changed row, if the checkpoint has that row.
        self.before: dict[tuple[Table[Any], Key], Row] = {}
        self.links: list[bytes] = []

    def add(self, commit: Commit) -> None:
        for write in commit.writes:
            rows = self.rows[write.table]
            if write.key not in rows and write.old is not None:
                self.before[write.table, write.key] = write.old
            rows[write.key] = write.new
        self.links += starmap(index_key, commit.links)

    def with_commit(self, commit: Commit) -> "Changes":
        both = Changes()
        both.rows.update((table, rows.copy()) for table, rows in self.rows.items())
        both.before, both.links = self.before.copy(), self.links.copy()
        both.add(commit)
        return both
