"""Due times, one for each name."""

from collections.abc import Hashable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Generic, TypeVar

N = TypeVar("N", bound=Hashable)


class Timers(Generic[N]):
    def __init__(self) -> None:
        self._due: dict[N, float] = {}
        self._heap: list[tuple[float, int, N]] = []
        self._order = count()

    def set(self, name: N, due: float | None) -> None:
        if due is None:
            self._due.pop(name, None)
        elif self._due.get(name) != due:
            self._due[name] = due
            heappush(self._heap, (due, next(self._order), name))
            if len(self._heap) > 2 * len(self._due) + 64:
                self._heap = [entry for entry in self._heap if self._due.get(entry[2]) == entry[0]]
                heapify(self._heap)

    def shift(self, seconds: float) -> None:
        self._due = {name: due + seconds for name, due in self._due.items()}
        self._heap = [(due + seconds, order, name) for due, order, name in self._heap]
        heapify(self._heap)

    def next(self) -> float | None:
        while self._heap and self._due.get(self._heap[0][2]) != self._heap[0][0]:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def take_due(self, now: float) -> list[N]:
        names = []
        while (due := self.next()) is not None and due <= now:
            names.append(heappop(self._heap)[2])
            del self._due[names[-1]]
        return names
