"""A library in a process of its own: `python -m bench.exchange.child MODULE URL ADDRESS EARLIER`.

For each line `[rounds, spread_seconds]` that it reads, it converses and prints the result.
"""

import asyncio
import json
import os
import sys
from importlib import import_module

import uvloop

from .shape import converse


async def main(module: str, url: str, address: str, earlier: str) -> None:
    # What a library prints must not be taken for a result.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    system = import_module(f"{__package__}.{module}")
    async with system.exchanges(url, address, int(earlier)) as exchange:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(await converse(exchange, *json.loads(line)), file=results, flush=True)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
