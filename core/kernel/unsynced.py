"""How the commits that are not yet on disk change the indexes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable

from .record import Commit, index_changes


class Unsynced:
    """It is made at a rule's first scan, and then takes in each further write once."""

    def __init__(self, earlier: Iterable[Commit], open: Commit) -> None:
        self._joined: defaultdict[str, list[int]] = defaultdict(list)
        self._left: defaultdict[str, set[int]] = defaultdict(set)
        for commit in earlier:
            self._take_in(commit, 0, 0)
        self._open = open
        # How much of the open commit it has taken in.
        self._writes = self._links = 0

    def is_ahead(self) -> bool:
        """Whether some of what it has taken in was rolled back."""
        return self._writes > len(self._open.writes) or self._links > len(self._open.links)

    def amendments(self, index: str) -> tuple[list[int], set[int]]:
        """The ids that have joined an index, sorted, and those that have left it."""
        self._take_in(self._open, self._writes, self._links)
        self._writes, self._links = len(self._open.writes), len(self._open.links)
        return self._joined[index], self._left[index]

    def _take_in(self, commit: Commit, first_write: int, first_link: int) -> None:
        for write in commit.writes[first_write:]:
            for index, joins in index_changes(write.table, write.old, write.new):
                self._list(index, int(write.key), joins)
        for index, id in commit.links[first_link:]:
            self._list(index, id, joins=True)

    def _list(self, index: str, id: int, joins: bool) -> None:
        joined, left = self._joined[index], self._left[index]
        joined[bisect_left(joined, id) : bisect_right(joined, id)] = [id] if joins else []
        if joins:
            left.discard(id)
        else:
            left.add(id)
