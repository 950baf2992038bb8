"""The CPU time that a system spends on one exchange, with a check that it did all the work."""

import asyncio
import statistics
import time
from collections import Counter

from .. import measure
from ..peers.shape import MESSAGE
from .model_server import Replies, Seen, model_server
from .shape import CONVERSATIONS, EXCHANGE_MESSAGES, HISTORY_MESSAGES
from .systems import running

# People do not all write in one instant. Replies that come at once fall out of step unaided.
SPREAD_SECONDS: dict[Replies, float] = {"paced": 1, "at_once": 0}
MODES = tuple(SPREAD_SECONDS)
ROUNDS = 3
MAX_ROUNDS = 41
ROUND_TIMEOUT_SECONDS = 120


async def exchange_cost(name: str, mode: Replies, rounds: int = ROUNDS) -> dict[str, float]:
    # Each round adds to the history, so the middle one is made to begin with HISTORY_MESSAGES.
    first = HISTORY_MESSAGES // EXCHANGE_MESSAGES - rounds // 2
    async with (
        asyncio.timeout(ROUND_TIMEOUT_SECONDS * (rounds + 1)),
        model_server() as model,
        running(name, model, earlier=first - 1) as system,
    ):
        model.replies = "at_once"
        await system.converse(1, 0)
        model.replies = mode
        model.seen.clear()
        began, cpu_before = time.perf_counter(), sum(map(measure.cpu_seconds, system.pids))
        pieces = await system.converse(rounds, SPREAD_SECONDS[mode])
        cpu_seconds = sum(map(measure.cpu_seconds, system.pids)) - cpu_before
        seconds = time.perf_counter() - began
        check(model.seen, range(first, first + rounds))
        return {
            "cpu_ms": 1000 * cpu_seconds / (rounds * CONVERSATIONS),
            "seconds": seconds,
            "pieces": pieces,
            "request_kib": statistics.mean(it.size_bytes for it in model.seen) / 1024,
            "mib": sum(map(measure.resident_mib, system.pids)),
        }


def check(seen: list[Seen], earlier: range) -> None:
    """Each exchange must be two streamed requests, with the whole history and the tool's result."""
    wanted = {
        (role, exchanges * EXCHANGE_MESSAGES + more, exchanges): CONVERSATIONS
        for exchanges in earlier
        for role, more in (("user", 1), ("tool", 3))
    }
    found = dict(Counter((it.last_role, it.messages, it.replies) for it in seen))
    if found != wanted:
        raise measure.MeasureError(
            f"by last role, messages and whole replies, the requests were {found}, not {wanted}"
        )
    for it in seen:
        if not it.is_streamed:
            raise measure.MeasureError("a request did not ask for a stream")
        needed = MESSAGE.encode() if it.last_role == "user" else b"[]"
        if needed not in it.last:
            raise measure.MeasureError(f"a request's last message was {it.last!r}")
