"""A real Host, with its actors and its journal, inside the test's process."""

import asyncio
import functools


def in_loop(test):
    """Lets a test be a coroutine."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), 120))

    return run


async def eventually(check):
    while not (value := check()):
        await asyncio.sleep(0.005)
    return value
