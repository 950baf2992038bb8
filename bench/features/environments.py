"""Giving a checkout its copy of a project's cached environment."""

import asyncio
from pathlib import Path

from support.repositories import Workshop

from wakeful.core.merge_requests.git_jobs import Cloned
from wakeful.tools.git.work import GitWork

from ..measure import MeasureError, disk_folder, typical_ms

SIZE = "an environment of 500 files"


def run(scale: int) -> dict[str, float]:
    setup = f"mkdir env; for n in $(seq {500 * scale}); do seq 1000 > env/$n; done; pwd > env/path"
    with disk_folder() as folder:
        shop = Workshop(Path(folder), start=False, tickets={"setup": setup})
        shop.start_coder()
        owed = shop.chores(until="clone")

        def clone() -> None:
            ending = asyncio.run(GitWork(shop.setup.home, owed).do_git_job())
            if not isinstance(ending, Cloned):
                raise MeasureError(f"the clone failed: {ending}")

        clone()
        return {"clone with a cached environment, git job": typical_ms(clone)}
