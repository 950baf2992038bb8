"""A Conversation of 5,000 Turns on a 16,000-token window: do its Turns stay as cheap?"""

import json
import time
from pathlib import Path

import msgspec
import uvloop

from wakeful.embed import Answer, Ask, open_host, say

from . import job, measure

TURNS = 5000
WINDOW_TOKENS = 16_000


def heap_mib() -> float:
    """Without the journal's mapped pages, which are the kernel's cache and not the Host's."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


async def main() -> dict[str, float]:
    sizes, summaries = [], 0

    def answer(ask: Ask) -> Answer:
        nonlocal summaries
        request = ask.request
        sizes.append(len(msgspec.json.encode(request)) // 4 + (request.max_output_tokens or 0))
        summaries += not request.prompt.tools
        return say("A reply of some length. " * (10 if request.prompt.tools else 200))

    with measure.disk_folder() as home:
        job.write_home(home, 1, context_tokens=WINDOW_TOKENS)
        async with open_host(home, script=answer) as host:
            hundreds = []
            for _ in range(TURNS // 100):
                began = time.perf_counter()
                for number in range(100):
                    source = await host.send("bot0", f"Message {number}. " + "Some words. " * 30)
                    assert (await host.next_message("bot0", source.id)).author == "bot"
                hundreds.append(((time.perf_counter() - began) * 10, heap_mib()))
    return {
        "largest request, tokens": max(sizes),
        "compactions": summaries,
        "a Turn of the second hundred, ms": hundreds[1][0],
        "a Turn of the last hundred, ms": hundreds[-1][0],
        "heap after the second hundred, MiB": hundreds[1][1],
        "heap after the last hundred, MiB": hundreds[-1][1],
    }


if __name__ == "__main__":
    print(json.dumps(uvloop.run(main())))
