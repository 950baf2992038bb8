"""What every peer is asked to do, and the model that they all call."""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

WORKS = ("admissions_1", "admissions_32", "wake_ms", "round_trips_1", "round_trips_32", "rest")
MESSAGE = "Please find out why last night's build failed, and tell me."

# The model calls of one round trip. Each answer is durable before the next call.
STEPS = ("create_assignment", "end_turn", "work", "report", "reply")


class Bots(NamedTuple):
    """What a peer's `bots(address)` yields. Each call takes the number of a bot.

    A plain function is driven by threads and a coroutine function by tasks.
    """

    admit: Callable[[int], object | Awaitable[object]]
    """Record MESSAGE durably and return. Nothing answers it."""

    wake: Callable[[int], object | Awaitable[object]]
    """Record MESSAGE durably, call the model for the first step, and return when idle again."""

    round_trip: Callable[[int], str | Awaitable[str]]
    """Record MESSAGE, take all STEPS, each with the last one's answer, and return the reply."""


class Model:
    """Answers at once, and notes when it was last asked for a first step."""

    woken_at = 0.0

    def __call__(self, step: str, text: str) -> str:
        if step == STEPS[0]:
            self.woken_at = time.perf_counter()
        return f"{text} {step}"


model = Model()

REPLY = " ".join((MESSAGE, *STEPS))
