"""How late the event loop runs its timers, which is how long something has kept it busy."""

import asyncio
from collections import deque

SAMPLE_SECONDS = 0.25
WINDOW_SECONDS = 60
STALL_SECONDS = 0.05


class LoopLag:
    def __init__(self) -> None:
        self.stalls = 0
        self._samples = deque([0.0], maxlen=int(WINDOW_SECONDS / SAMPLE_SECONDS))
        self._loop = asyncio.get_running_loop()
        self._arrange()

    @property
    def worst_seconds(self) -> float:
        """Of about the last minute. Any thread may ask."""
        return max(self._samples.copy())

    def stop(self) -> None:
        self._timer.cancel()

    def _arrange(self) -> None:
        due = self._loop.time() + SAMPLE_SECONDS
        self._timer = self._loop.call_at(due, self._sample, due)

    def _sample(self, due: float) -> None:
        lag_seconds = max(self._loop.time() - due, 0)
        self._samples.append(lag_seconds)
        self.stalls += lag_seconds > STALL_SECONDS
        self._arrange()
