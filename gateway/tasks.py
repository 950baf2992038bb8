"""Starting and ending the background tasks of the Host's services."""

import asyncio
from collections.abc import AsyncIterator, Collection, Coroutine
from contextlib import asynccontextmanager
from typing import Any


async def cancel_all(tasks: Collection[asyncio.Task[None]]) -> None:
    """Cancel the tasks, and wait until each has ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def in_background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run each coroutine as a task until the block ends."""
    tasks = list(map(asyncio.create_task, work))
    try:
        yield
    finally:
        await cancel_all(tasks)
