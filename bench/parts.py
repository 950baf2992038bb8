"""Where the time of one work in process goes: microseconds for one piece of it, by part."""

import json
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable

import uvloop

from wakeful.actors.inbox import InboxActor
from wakeful.actors.journal import JournalActor
from wakeful.actors.policy import PolicyActor
from wakeful.actors.runner import Runner
from wakeful.store import journal

from . import in_process, measure

FACTS, CHECKPOINTS = "Journal: encoding Facts", "Journal: encoding checkpoints"
SYNCS = "Journal: syncs, and the rest"
PARTS = {
    "Policy": (PolicyActor, "on_receive"),
    "Inbox: the rules": (InboxActor, "on_receive"),
    "Orchestrator and Assignment": (Runner, "on_receive"),
    FACTS: (journal, "write_facts"),
    CHECKPOINTS: (journal, "write_checkpoint"),
    SYNCS: (JournalActor, "on_receive"),
}


def timed(call: Callable[..., object], spent: Counter[str], part: str) -> Callable[..., object]:
    def timing(*arguments: object) -> object:
        began = time.perf_counter()
        answer = call(*arguments)
        spent[part] += time.perf_counter() - began
        return answer

    return timing


def by_part(work: str, seconds: float) -> dict[str, float]:
    """The senders move in step and wait for each sync, so the parts do not overlap."""
    spent, rate_tasks, pieces = Counter[str](), measure.rate_tasks, 0
    for part, (owner, name) in PARTS.items():
        setattr(owner, name, timed(getattr(owner, name), spent, part))

    async def counting(call: Callable[[int], Awaitable[object]], *rest: float) -> dict[str, float]:
        def counted(sender: int) -> Awaitable[object]:
            nonlocal pieces
            pieces += 1
            return call(sender)

        spent.clear()
        began = time.perf_counter()
        await rate_tasks(counted, *rest)
        whole = time.perf_counter() - began
        spent[SYNCS] -= spent[FACTS] + spent[CHECKPOINTS]
        parts = {part: spent[part] for part in PARTS}
        parts |= {"Tasks, the Ingress, the model, senders and wakes": whole - spent.total()}
        return {part: it / pieces * 1e6 for part, it in (parts | {"All": whole}).items()}

    measure.rate_tasks = counting
    return uvloop.run(in_process.WORKS[work](seconds))


if __name__ == "__main__":
    print(json.dumps(by_part(sys.argv[1], float(sys.argv[2]))))
