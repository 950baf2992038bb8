"""Where the time of one work in process goes: microseconds for one piece of it, by part."""

import json
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable

import uvloop

from wakeful.actors.inbox import InboxActor
from wakeful.actors.policy import PolicyActor
from wakeful.actors.runner import Runner
from wakeful.store import journal

from . import in_process, measure

FACTS, CHECKPOINTS = "Journal: encoding Facts", "Journal: encoding checkpoints"
PARTS = {
    "Policy": (PolicyActor, "on_receive"),
    "Inbox: the rules": (InboxActor, "on_receive"),
    "Orchestrator and Assignment": (Runner, "on_receive"),
    FACTS: (journal, "write_facts"),
    CHECKPOINTS: (journal, "write_checkpoint"),
}


def timed(call: Callable[..., object], spent: Counter[str], part: str) -> Callable[..., object]:
    def timing(*arguments: object) -> object:
        began = time.thread_time()
        answer = call(*arguments)
        spent[part] += time.thread_time() - began
        return answer

    return timing


def by_part(work: str, seconds: float) -> dict[str, float]:
    """A part is CPU time under the one GIL. A sync counts only while the event loop has no work."""
    spent, rate_tasks, pieces = Counter[str](), measure.rate_tasks, 0
    for part, (owner, name) in PARTS.items():
        setattr(owner, name, timed(getattr(owner, name), spent, part))

    async def counting(call: Callable[[int], Awaitable[object]], *rest: float) -> dict[str, float]:
        def counted(sender: int) -> Awaitable[object]:
            nonlocal pieces
            pieces += 1
            return call(sender)

        spent.clear()
        began, loop_began = time.perf_counter(), time.thread_time()
        await rate_tasks(counted, *rest)
        whole, loop = time.perf_counter() - began, time.thread_time() - loop_began
        encoding = spent[FACTS] + spent[CHECKPOINTS]
        parts = {part: spent[part] for part in PARTS} | {
            "Journal: syncs, and the rest": whole - loop - encoding,
            "Tasks, the Ingress, the model, senders and wakes": loop + encoding - spent.total(),
        }
        return {part: it / pieces * 1e6 for part, it in (parts | {"All": whole}).items()}

    measure.rate_tasks = counting
    return uvloop.run(in_process.WORKS[work](seconds))


if __name__ == "__main__":
    print(json.dumps(by_part(sys.argv[1], float(sys.argv[2]))))
