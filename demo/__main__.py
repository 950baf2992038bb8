"""The demo's Host process. It ends with its standard input, so it cannot outlive the demo."""

import asyncio
import shutil
import sys
from pathlib import Path

import uvloop

from ..core.errors import Mistake
from ..host import Host, load
from .script import DemoModel


async def serve(home: Path) -> None:
    async with Host(load(home), connect=lambda _: DemoModel()).running() as site:
        print(site.url, flush=True)
        ended = asyncio.Event()
        asyncio.get_running_loop().add_reader(sys.stdin, ended.set)
        await ended.wait()
        asyncio.get_running_loop().remove_reader(sys.stdin)


def main(home: Path) -> None:
    try:
        uvloop.run(serve(home))
    except Mistake as mistake:
        sys.exit(str(mistake))
    except BrokenPipeError:
        pass
    # The demo was killed before it could clear up.
    shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
